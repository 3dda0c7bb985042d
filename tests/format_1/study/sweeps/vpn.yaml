smoke: {cipher: [plaintext, aes-256-gcm]}
