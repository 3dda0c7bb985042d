"""User authentication with FreeRADIUS.

Loss under a sustained or a saturating load is a result. These make a trial `invalid`:

- A reject, or a reply that fails its Response Authenticator or Message-Authenticator. The server
  did other work than a successful login, or was not ours.
- No reply at all. FreeRADIUS silently drops requests that have the wrong secret.
- No reply to one of several clients. Its requests would pass for the server's loss.
- An ICMP error. The server was not there.
- Loss in a batch. The batch was never completed, so it has no time.
- The server's thread count contradicts `threading`. The label would be wrong.
- In a closed loop, rate times mean latency is over 105% of the window, or under 20%. By Little's law it
  is the number of unanswered requests.
- The generator could not send a request, or its own socket dropped a reply. That loss is not the
  server's.
- The generator fell behind: the median request left over 2 ms late, or the 99th percentile over 50
  ms. It did not offer the asked rate. A scheduler's jitter delays only a few requests, by a few ms.
- The generator fell behind: over 1% of requests were lost, and over 1% left while more than 64 were
  overdue. The burst in which it caught up may have overflowed the server's socket.
- In a batch, the generator had to wait for under a quarter of the replies, or under half while over
  90% busy. The time would be the generator's.

For the last four, raise `processes` or free the client. A saturating load that the generator held
back is valid, and has the client as its limit. A server that dies makes the attempt `failed`, and it
is tried again.

radperf, if the first client's `programs` names it, sends batches and sustained loads from there:

    radperf -s -f FILE -c REQUESTS {-p WINDOW | -n RATE} ADDRESS:PORT auth SECRET

radperf is closed source. This path is tested only with a stand-in that takes those arguments and
drives the real server, never with radperf itself. It gives no latency percentiles, and ignores
`timeout_s` and `processes`. A sustained trial is `invalid` if radperf sent too few requests, ended
over 5% early, or ended over 5% later than its slowest reply explains. After a lost request it may
wait for a minute, so there a slow sender goes unseen. The run's random secret shows in the client's
process list, though not in the records.
"""
