"""Ciphers, hashes, signatures and key exchange, by `openssl speed`.

Every trial has an OpenSSL configuration of its own, as the system's may load an accelerator
unasked. openssl is held between its first timing and the rest, by a full pipe on its standard
error. While it waits, nicbench records its libraries, devices and CPU time, and the accelerator's
counter. So the evidence does not race the load, and only the start of one `sleep` runs beside it.
These make a trial `invalid`:

- An error on standard error, or an exit status other than 0. With a missing engine, openssl exits 0
  and prints software's numbers.
- The output is of another algorithm or size, is cut off, or has a zero. The label would be wrong.
- The program was not seen running. What it had loaded is unproven.
- A software trial had an engine or provider loaded, or an accelerator's device open. It was not
  software.
- The accelerator's library was not loaded, its device not open, or its counter did not grow.
  Accelerators fall back to software without a word.
- On a device whose profile masks the CPU's instructions, OpenSSL still saw them. The emulated card
  would be as fast as the server.
- A process of `-multi` gave no result, or the sum is not that of the processes. openssl prints the
  survivors' sum and exits 0.
- A process finished before another had begun. Their rates were not reached at the same time.

One error is let pass. Where the loop only updates, decryption ends by checking a tag
that was never set, and some versions say `Error finalizing cipher loop`. All timed calls came
before it.
"""
