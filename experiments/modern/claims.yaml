# The main study's Section VI measures nothing. These test what follows from its remark.
study: smartnic-crypto
citation: >-
  J. Zhao, M. Neves and I. Haque, "On the (dis)Advantages of Programmable NICs for Network
  Security Services"
claims:
  - id: modern-1
    statement: With no hardware for it, the card does ML-KEM more slowly than the server.
    <<: &slower
      quantity: card/server rate
      experiment: modern
      metric: rate
      of: {placement: nic}
      against: {placement: host}
      below: 1
      remark: >-
        The study says only that current hardware lacks support for post-quantum algorithms. It
        prints no figure, and the bound is our inference.
    where: {algorithm: ml-kem-768, accelerator: none, operation: [keygen, encapsulate, decapsulate]}

  - id: modern-2
    statement: With no hardware for it, the card does ML-DSA more slowly than the server.
    <<: *slower
    where: {algorithm: ml-dsa-65, accelerator: none, operation: [keygen, sign, verify]}
