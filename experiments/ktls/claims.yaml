study: tls-offloading
citation: >-
  Felipe A. S. Novais and Fábio L. Verdi, Unlocking Security to the Board: An Evaluation of
  SmartNIC-driven TLS Acceleration with kTLS

# The study's CPU time and energy are totals over one download at a time, with no count of bytes.
# `or_metric` compares those totals on its own data.
claims:
  - id: ktls-1
    statement: On bare metal, software kTLS takes less CPU time than user-space TLS.
    quantity: software kTLS/user-space CPU time
    experiment: ktls
    metric: cpu_time_per_gb
    or_metric: cpu_time_nginx
    where: {placement: host, containers: 0, connections: 1}
    of: {mode: software-ktls}
    against: {mode: userspace}
    below: 1

  - id: ktls-2
    statement: On bare metal, the hardware modes take the least CPU time, and the coprocessor least of all.
    experiment: ktls
    metric: cpu_time_per_gb
    or_metric: cpu_time_nginx
    where: {placement: host, containers: 0, connections: 1}
    below: 1
    parts:
      - quantity: coprocessor/other modes' CPU time
        of: {mode: coprocessor}
        against: {mode: [userspace, software-ktls, inline]}
      - quantity: inline/software modes' CPU time
        of: {mode: inline}
        against: {mode: [userspace, software-ktls]}

  - id: ktls-3
    statement: With one connection, the hardware modes carry less than the software modes.
    quantity: hardware/software throughput
    experiment: ktls
    metric: throughput
    where: {placement: host, containers: 0, connections: 1}
    of: {mode: [coprocessor, inline]}
    against: {mode: [userspace, software-ktls]}
    below: 1

  - id: ktls-4
    statement: With 8 and 16 connections, the hardware modes carry more than the software modes.
    quantity: hardware/software throughput
    experiment: ktls
    metric: throughput
    where: {placement: host, containers: 0, connections: [8, 16]}
    of: {mode: [coprocessor, inline]}
    against: {mode: [userspace, software-ktls]}
    above: 1

  - id: ktls-5
    statement: The inline mode reaches 9.36 Gbit/s.
    quantity: greatest mean throughput
    experiment: ktls
    metric: throughput
    unit: bit/s
    where: {placement: host, containers: 0, connections: [1, 8, 16], mode: inline}
    take: max
    about: 9.36e+9
    tolerance: 0.47e+9
    reason: &spread Within 5%, which is about how much the study's own runs of one point vary.
    remark: The paper's figure is its best single run, not a mean, on a link of 10 Gbit/s.

  - id: ktls-6
    statement: With one connection, the coprocessor carries about 1.7 Gbit/s.
    quantity: throughput
    experiment: ktls
    metric: throughput
    unit: bit/s
    where: {placement: host, containers: 0, connections: 1, mode: coprocessor}
    about: 1.7e+9
    tolerance: 0.085e+9
    reason: *spread
    on_own_data: The paper's figure does not follow from the published files.

  - id: ktls-7
    statement: With one connection, user-space TLS has the lowest latency.
    quantity: user-space/other modes' latency
    experiment: ktls
    metric: latency_mean
    where: {placement: host, containers: 0, connections: 1}
    of: {mode: userspace}
    against: {mode: [software-ktls, coprocessor, inline]}
    below: 1
    on_own_data: In the published files, software kTLS has the lowest.

  - id: ktls-8
    statement: With 8 and 16 connections, the coprocessor has lower latency than the software modes.
    quantity: coprocessor/software latency
    experiment: ktls
    metric: latency_mean
    where: {placement: host, containers: 0, connections: [8, 16]}
    of: {mode: coprocessor}
    against: {mode: [userspace, software-ktls]}
    below: 1

  - id: ktls-9
    statement: On bare metal, the coprocessor uses the least energy and the inline mode the most.
    experiment: ktls
    metric: energy_per_gb
    or_metric: energy_nginx
    where: {placement: host, containers: 0, connections: 1}
    against: {mode: [userspace, software-ktls]}
    remark: RAPL leaves out the card's own energy.
    parts:
      - {quantity: coprocessor/software modes' energy, of: {mode: coprocessor}, below: 1}
      - {quantity: inline/software modes' energy, of: {mode: inline}, above: 1}

  - id: ktls-10
    statement: With 100 containers, software kTLS takes the least CPU time.
    quantity: software kTLS/other modes' CPU time
    experiment: ktls
    metric: cpu_time_per_gb
    or_metric: cpu_time_nginx
    where: {placement: host, containers: 100, connections: 1}
    of: {mode: software-ktls}
    against: {mode: [userspace, coprocessor]}
    below: 1

  - id: ktls-11
    statement: With containers, software kTLS and the coprocessor both carry more than user-space TLS.
    quantity: offloaded/user-space throughput
    experiment: ktls
    metric: throughput
    where: {placement: host, containers: {not: 0}}
    of: {mode: [software-ktls, coprocessor]}
    against: {mode: userspace}
    above: 1

  - id: ktls-12
    statement: With containers, software kTLS has the lowest latency.
    quantity: software kTLS/other modes' latency
    experiment: ktls
    metric: latency_mean
    where: {placement: host, containers: {not: 0}}
    of: {mode: software-ktls}
    against: {mode: [userspace, coprocessor]}
    below: 1

  - id: ktls-13
    statement: With containers, throughput is at most 588 Mbit/s.
    quantity: greatest mean throughput
    experiment: ktls
    metric: throughput
    unit: bit/s
    where: {placement: host, containers: {not: 0}, mode: [userspace, software-ktls, coprocessor]}
    take: max
    about: 588.0e+6
    tolerance: 29.0e+6
    reason: *spread
    on_own_data: The paper's figure does not follow from the published files, in which every run is faster.

  - id: ktls-14
    statement: With 100 containers, software kTLS and the coprocessor use less energy than user-space TLS.
    quantity: offloaded/user-space energy
    experiment: ktls
    metric: energy_per_gb
    or_metric: energy_nginx
    where: {placement: host, containers: 100, connections: 1}
    of: {mode: [software-ktls, coprocessor]}
    against: {mode: userspace}
    below: 1
    remark: RAPL leaves out the card's own energy.
