"""Web pages over TLS: NGINX and wrk.

wrk exits with 0 on error replies, time-outs and failed handshakes, and counts a redirect as a
success. So NGINX logs every request, and a trial is `invalid` if:

- No request was completed, or a connection broke. There is no result, or it counts failures.
- One of several clients completed no request. It added nothing to the load.
- A status is not 200, or a page has another size. An error page is quick to send.
- A request timed out. wrk leaves it out of the latency.
- The measured times are not one for each reply, or break Little's law. They would include time that
  never passed.
- `split`: the server's log has fewer pages than the client got, or the NIC reaches it by a
  management link. The path is not the one named.
- The version, cipher or curve is not the one asked for. The label would be wrong.
- In TLS 1.3, the client's first choice was another curve. The handshakes had a second round trip.
- wrk counted more replies than the log has. Another server answered.
- `full`: a session was resumed. It needs no signature, and is many times faster.
- `resumed`: there were more full handshakes than connections. Only each connection's first may be
  full.
- `resumed`: the full handshakes outnumber the resumed ones, or took over a third of the time. The
  trial is too short to show resumption.
- The accelerator was not loaded and used, or another was. The label would be wrong.
"""
