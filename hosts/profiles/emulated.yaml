title: Emulated NIC
run_on_hardware: false
notes: >-
  No card: the machine's own CPU with its AES, carry-less multiply and SHA instructions hidden
  from OpenSSL. Its numbers tell nothing about real cards. The kernel's own cryptography, which
  kernel ESP and kernel TLS use, is not masked.
emulated: true
environment:
  # This is also the mask that experiments use. Each architecture ignores the other's variable.
  # AES-NI and PCLMULQDQ, and after the colon SHA, VAES and VPCLMULQDQ (OpenSSL's OPENSSL_ia32cap(3)).
  # Without that part, OpenSSL drops every extended feature.
  OPENSSL_ia32cap: "~0x200000200000000:~0x60020000000"
  # NEON alone.
  OPENSSL_armcap: "0x1"
masked_instructions: [aes, pclmulqdq, vaes, vpclmulqdq, sha_ni, pmull, sha1, sha2, sha3, sha512]
