"""AES and RSA on more and more cores, and accelerators with more and more jobs in flight.

`masked` sets `OPENSSL_ia32cap` and `OPENSSL_armcap` so that OpenSSL sees no AES, carry-less
multiply or SHA instructions. That includes VAES and VPCLMULQDQ, which AES-GCM uses from OpenSSL
3.1. The mask is the `emulated` profile's, and each trial on that card takes the same proof. OpenSSL
may still use vector instructions such as SSSE3 and NEON. `native` is `unsupported` on a CPU with no
AES instructions, and on the emulated NIC, whose profile hides them.

- 3.0 and later: `openssl version -c` in the trial's environment shows the bits for AES and, for
  GCM, the multiply; under the mask, none of them; `invalid`.
- 1.1.1, which does not say: Once a launch, AES-GCM runs for 1 s with the mask and without. The mask
  must at least halve its bytes per CPU second; `invalid`, and a warning from `doctor`.
- 1.1.1 on a CPU with no AES instructions: The kernel's list of CPU flags, on x86 and Arm.

The first two have been run on x86, and on Arm under QEMU.
"""
