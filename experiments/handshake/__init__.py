"""What full TLS handshakes cost: their rate, their latency, and their toll on bulk transfers.

The client offers only the named version, cipher and group. A trial is `invalid` if:

- A handshake or request failed, or a reply was an error or of another size. ab counts them as
  complete.
- ab reports another version, cipher, key size or group. The label would be wrong.
- NGINX's log has a resumed session, or a short request on a used connection. It had no full
  handshake.
- The log, or the accelerator, fails the checks of `https`.
- `split`: the server's log has fewer pages than the client got. They came from elsewhere.
- `split`: the NIC's route to the server is a management link. That link would be measured.
- `handover`: the programs' counts fail the checks in docs/handover.md.
- A connection made under 10 requests on average. Those cut off at the end would be over a tenth. In
  `mixed`, only `handshake_rate` is invalid.
- `latency`: there were under 100 requests. The 99th percentile would be the slowest.
- The rate times the mean time is under 75% or over 105% of the connections. By Little's law, the
  times leave something out, or include what never happened.

A client may spend more on a handshake than the server, above all with ECDSA. `rate` therefore runs
up to four ab processes for each worker, on all but one of the client's cores. Where
`generator_load` is over 0.9 or `worker_load` under 0.8, the figure marks the point, and
`client-limit` in `checks.csv` flags the claims and advice that rest on it.

A server of your own has no log to rest on. `openssl s_client` proves the version, cipher, kind of
key and group before the load, and ab's report the key's size. Every handshake is full because ab
never offers a session. The number of workers is your word, `accelerator` is `none` whatever your
server uses, and it has no `split`.
"""
