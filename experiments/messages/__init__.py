"""Per-message cryptography: a UDP responder applies one primitive to each message.

The generator prepares 128 random messages with their right replies and sends them in turn, so it
compares every byte of every reply without doing cryptography under load. Where tags are tested, two
of the 128 are forged, one in the tag and one in the body. Their rejections count as served.

The trial is `invalid` if:
- Any reply is wrong or unprocessed. An echo, or a responder with another key, does other work.
- A forgery is accepted, or none is rejected. A responder that skips the test would otherwise pass
  `auth_test`.
- Nothing is answered, over 1% of replies come twice, or more come than the responder sent. The
  replies are not one responder's work.
- In `saturation` or `latency`, rate times mean round trip exceeds the window by 5%, beyond the wait
  for the last replies. By Little's law the times cannot be true. Under a quarter of the window, the
  rows get a warning.
- AES instructions ran under `none`, or did not under `aes-instructions`.
- At a set rate, the generator sent under 99% of the messages, sent half of them 2 ms late or 1% of
  them 50 ms late, dropped 1% of the replies, or may have lost 1% in the bursts with which it caught
  up. The load was not the one asked for. Losses beyond what the responder could have served while
  idle are the device's.

One metric is `invalid` if:
- `saturation_rate`: the responder's queue was empty for 10% of the time, its link refused 1% of the
  replies, or the client dropped 1%. The generator, the window or the path was the limit.
- The same, for an external responder: under 70% of the window was under way on average, or the mean
  round trip was under twice the fastest. No queue stood before the device.
- An offered load's latency: the same statistic of the send delay is over a quarter of it. It would
  show the generator.
- `compute_time`, `other_time`: some replies lack a compute time, or its mean exceeds the round
  trip. The field does not hold what it should.

The use of AES instructions is observed. Before it listens, the responder runs the cipher and
interrupts itself 450 times with a timer, at delays spread over a call. It decodes the instruction
at each stop, and on Arm those up to the next branch. `aes-instructions` needs stops on both AES and
carry-less multiplication (AES-NI or VAES and PCLMULQDQ; AESE and PMULL), and `none` allows none.
This needs no help from OpenSSL, so it also catches a mask that was ignored, or one that the
inventory sets unannounced. AES is `unsupported` on CPUs other than x86-64 and 64-bit Arm.

Limits:
- The generator sends batches of up to 32, by UDP segmentation offload where the kernel has it. Late
  messages at a set rate leave together. The responder sends each reply as a packet of its own.
- ChaCha10 is plain C, as libcrypto has none. On long messages libcrypto's vectorised ChaCha20 can
  be faster.
- Our sizes include the header, so a 64 B message has a body of 24 B. It takes as many ChaCha blocks
  as a body of the full size does, at each shipped size.
- On the lab, a sender's core also does the forwarding and the receiver's network stack.

For a host with no compiler, build in `c/` elsewhere, and name the program in its `programs` as
`messages-responder` or `messages-generator`:

    cc -O3 -o responder responder.c instructions.c primitives.c chacha10.c support.c -lcrypto
    cc -O3 -o generator generator.c channel.c pool.c histogram.c primitives.c chacha10.c support.c -lcrypto

To build against another OpenSSL, set `CPATH`, `LIBRARY_PATH` and `LD_LIBRARY_PATH` under the host's
`environment`. On Arm, the generator has only been compiled.
"""
