"""TLS in user space, in the kernel and on the card: NGINX and wrk, with CPU time and energy.

A trial is `invalid` unless:
- `userspace`: `TlsTxSw` and `TlsTxDevice` in `/proc/net/tls_stat` stand still. A system's OpenSSL
  can turn kTLS on unasked.
- `software-ktls`: `TlsTxSw` grows by every session in the logs, and `TlsTxDevice` not at all.
  OpenSSL falls back to user space silently, and a card may take the sessions.
- A hardware mode: the kernel counts the sessions as the profile says; the card's counter covers 90%
  of the bytes received; at most 1% falls back. Drivers fall back silently too.
- The mode is on, and every other one off, before and after the load. With `chcr` loaded, "software"
  kTLS runs on the card.
- NGINX's log shows the status, size, version, cipher, curve and number of connections; wrk saw no
  error or time-out. wrk counts any reply.
- Rate times latency is 75% to 105% of the connections. By Little's law, the times would leave
  something out or add to it.
- podman lists N containers, each one's log has a whole reply, and together they have all that the
  client counted. A balancer hides a dead backend.

An mlx5 port takes the kernel's sessions unasked. Whatever the profile, software kTLS therefore
turns `tls-hw-tx-offload` off for the trial, which needs `ethtool` and the option `modules`.

The counters are the whole host's, so other users of kTLS or of the card can fail a check, or pass
it.

The balancer ends the client's TLS and passes requests in turn, over TLS, to N containers. It and
they encrypt in the trial's mode, so the device encrypts each byte twice and decrypts it once. The
root file system is the device's own `nginx` with its libraries, so no registry is needed. podman's
storage is in the private folder, and it runs in mount and PID namespaces that end with the trial.

The containers share the device's network (`127.77.0.N`, port `containers`, 18444) and have no
cgroup. The study used a bridge with published ports, which costs more; that would change the host's
firewall and hide the sessions from its counters. A card that encrypts packets as they leave, as
BlueField does, offloads only the client's sessions.
"""
