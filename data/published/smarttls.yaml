# The numbers of Tables 1 and 2, as printed.
citation: Kim, Lee and Park, A Case for SmartNIC-accelerated Private Communication (APNet 2020)
host: Xeon E5-2640 v3
card: BlueField
cores: [1, 2, 4, 8]
# Table 1, in Gbit/s, with OpenSSL 1.1.1f. The message size is not given.
aes_gbit_s:
  aes-256-cbc:
    masked: [2.02, 4.05, 7.37, 13.62]
    native: [4.36, 8.50, 15.55, 28.90]
  aes-256-gcm:
    masked: [1.28, 2.52, 4.61, 8.50]
    native: [20.74, 40.90, 75.10, 138.98]
# Table 2, in private-key operations a second.
rsa_op_s:
  rsa1024: [7900, 15273, 28411, 52581]
  rsa2048: [1591, 3115, 5722, 10554]
  rsa4096: [152, 296, 537, 993]
pka_op_s: {rsa1024: 30986, rsa2048: 5239, rsa4096: 743}
