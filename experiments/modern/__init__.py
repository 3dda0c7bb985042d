"""Post-quantum algorithms, Curve25519, the AES modes of 5G, and random bytes.

`dd` reads the device in blocks of `size` for `duration_s`, into a pipe that counts the bytes. The
device's clock gives the time, in steps of 10 ms. These make the trial `invalid`:

- `source` matches none of `names`, before or after the read. Linux puts any one of its generators
  behind `/dev/hwrng`, perhaps a TPM's. nicbench does not switch it.
- The device is no character device, or is one such as `/dev/urandom`. It is not hardware.
- A sample of 256 bytes has under 120 different values. The source is stuck. Random bytes have about
  162.
- The read ended before it was stopped. The time would be wrong.
- Under 20 reads were completed. The last, unfinished read is lost, and would weigh over 5%.
"""
