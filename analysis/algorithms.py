"""The proper names of the shipped algorithms, and of all other factors, levels and metrics.

They are written as in the middle of a sentence. `naming.py` looks them up.
"""

ALGORITHMS = {
    "aes-256-gcm": "AES-256-GCM",
    "aes-256-cbc": "AES-256-CBC",
    "chacha20-poly1305": "ChaCha20-Poly1305",
    "sha256": "SHA-256",
    "sha512": "SHA-512",
    "dsa2048": "DSA 2048",
    "rsa2048": "RSA 2048",
    "rsa4096": "RSA 4096",
    **{f"ecdsap{bits}": f"ECDSA P-{bits}" for bits in (256, 384, 521)},
    **{f"ecdhp{bits}": f"ECDH P-{bits}" for bits in (256, 384, 521)},
}
#: The main study's algorithms, and the others that experiments may time.
NAMES = ALGORITHMS | {
    **{f"rsa{bits}": f"RSA {bits}" for bits in (512, 1024, 3072, 7680, 15360)},
    **{
        f"{cipher}-{mode}": f"{cipher}-{mode}".upper()
        for cipher in ("aes-128", "aes-192", "aes-256", "aria-128", "aria-192", "aria-256", "sm4")
        for mode in ("gcm", "ccm", "cbc", "ctr", "xts", "cmac")
    },
    **{f"hmac-sha{bits}": f"HMAC-SHA-{bits}" for bits in (1, 256, 512)},
    "sha1": "SHA-1",
    **{f"sha{bits}": f"SHA-{bits}" for bits in (224, 384)},
    **{f"sha3-{bits}": f"SHA3-{bits}" for bits in (224, 256, 384, 512)},
    "chacha10-insecure": "ChaCha10",
    "random": "random bytes",
    "sm2": "SM2",
    "sm3": "SM3",
    "blake2b512": "BLAKE2b-512",
    "blake2s256": "BLAKE2s-256",
    **{f"ml-kem-{size}": f"ML-KEM-{size}" for size in (512, 768, 1024)},
    **{f"ml-dsa-{size}": f"ML-DSA-{size}" for size in (44, 65, 87)},
    **{name.lower(): name for name in ("X25519", "X448", "Ed25519", "Ed448", "X25519MLKEM768")},
}
OPERATIONS = {
    "encrypt": "encryption",
    "decrypt": "decryption",
    "hash": "hashing",
    "sign": "signing",
    "verify": "verification",
    "derive": "key exchange",
    "keygen": "key generation",
    "encapsulate": "encapsulation",
    "decapsulate": "decapsulation",
    "authenticate": "authentication",
    "generate": "generation",
}
_GROUPS = {"prime256v1": "P-256", "secp384r1": "P-384", "secp521r1": "P-521", "rsa": "RSA"}
_ESP = {"kernel": "kernel", "userspace": "user-space"}

#: By factor or label, its levels in the order in which figures show them.
LEVELS: dict[str, dict[str, str]] = {
    "algorithm": NAMES,
    "key": NAMES,
    "cipher": {"plaintext": "plaintext", "aes-256-cbc": "AES-256-CBC", **NAMES},
    "operation": OPERATIONS,
    "curve": _GROUPS,
    "exchange": _GROUPS,
    "accelerator": {
        "pka": "PKA",
        "pka-provider": "PKA provider",
        "qat": "QAT",
        "qat-provider": "QAT provider",
        "cpt": "CPT",
    },
    "acceleration": {"aes-instructions": "AES instructions", "external": "external responder"},
    "tls": {"1.3": "1.3", "1.2": "1.2"},
    "handshake": {"resumed": "resumed sessions", "full": "full handshakes"},
    "mode": {"userspace": "user-space TLS", "software-ktls": "software kTLS"},
    "protocol": {"tcp": "TCP", "udp": "UDP"},
    "packet_size": {"imix": "IMIX"},
    "threading": {"single": "one thread", "multi": "many threads"},
    "workload": {
        "sustained": "sustained load",
        "saturating": "saturating load",
        "offered": "offered load",
        "rate": "handshake rate",
        "mixed": "mixed load",
        "handshake": "TLS handshakes",
        "radius": "RADIUS",
        "vpn": "VPN",
    },
    "primitive": {
        "forward": "forwarding",
        "enc": "ENC",
        "dec": "DEC",
        "auth_set": "AUTH_set",
        "auth_test": "AUTH_test",
        "auth_set+enc": "AUTH_set + ENC",
        "auth_test+dec": "AUTH_test + DEC",
    },
    "policy": {
        "never": "never offloading",
        "always": "always offloading",
        "opportunistic": "opportunistic offload",
    },
    "ike": {"aes256-sha1-ecp256": "AES-256, SHA-1 and P-256"},
    "esp": _ESP,
    "client_esp": _ESP,
    "generator": {"nicbench": "nicbench's load generator"},
    "latencies": {
        "measured": "a timer on each request",
        "wrk-filled": "wrk's own statistics",
        "wrk2-corrected": "wrk2's corrected times",
        "ab-with-connecting": "ab's times",
    },
    "software": {
        "nginx": "NGINX",
        "own": "the user's own server",
        "handover": "nicbench's handover programs",
        "handover-ktls": "nicbench's handover programs with kTLS",
    },
}
#: What each accelerator and offload mode of the shipped profiles is.
ACCELERATORS = {
    **dict.fromkeys(("pka", "pka-provider"), "the BlueField's public-key accelerator"),
    **dict.fromkeys(("qat", "qat-provider"), "Intel's QuickAssist accelerator"),
    "cpt": "the OCTEON's crypto accelerator",
    "chcr": "the Chelsio card's crypto coprocessor",
    "doca-sha": "the BlueField's hardware unit for SHA hashes",
    "crypto": "the IPsec offload in which the adapter only encrypts and decrypts",
    "packet": "the IPsec offload in which the adapter handles whole packets",
    **dict.fromkeys(
        ("inline", "device"),
        "the TLS offload in which the adapter encrypts the data on its way out",
    ),
    "coprocessor": "the TLS offload in which the adapter encrypts the data and hands it back to the kernel",
    "hwrng": "the hardware random number generator",
}
#: The factors and labels whose name is not just their key with spaces.
FACTORS = {
    "tls": "TLS version",
    "mode": "TLS mode",
    "key": "certificate key",
    "exchange": "key exchange",
    "rate": "offered load",
    "burst": "burst size",
    "async_jobs": "asynchronous jobs",
    "instructions": "crypto instructions",
    "threads": "wrk threads",
    "resumed_percent": "resumed sessions (%)",
    "policy": "offload policy",
    "ike": "IKE proposal",
    "esp": "ESP implementation",
    "client_esp": "client's ESP implementation",
    "generator": "load generator",
    "latencies": "source of latencies",
    "software": "server software",
    "setup": "set-up",
}
#: How a level reads where its factor's name does not stand beside it. The keys are those of
#: `Description.phrases`.
PHRASES = {
    "workload=batch": "batches of requests",
    "tls": "TLS {}",
    "key": "{} key",
    "exchange": "{} key exchange",
    "curve": "curve {}",
    "offload": "{} offload",
    "packet_size": "{} packets",
    "packet_size=imix": "IMIX",
    "burst": "bursts of {}",
    "async_jobs=0": "synchronous",
    "containers=0": "bare metal",
    "instructions": "{} instructions",
    "resumed_percent": "{}% resumed",
    "ike": "IKE with {}",
    "esp": "{} ESP",
    "client_esp": "{} ESP on the client",
    "driver": "the driver {}",
    "setup": "set-up {}",
}
_STATISTICS = {
    "mean": "mean",
    "min": "least",
    "max": "longest",
    "p50": "median",
    **{f"p{share}": f"{share}th-percentile" for share in (90, 95, 99)},
}
_HOSTS = {"server": "the server", "nic": "the card", "client": "the client", "nginx": "NGINX"}
#: The metrics whose name is not just their key with spaces.
METRICS = {
    "rate": "operation rate",
    "rtt": "round-trip time",
    "throughput_ratio": "share of the load served",
    "served_rate": "rate served",
    "sent_throughput": "throughput sent",
    "request_time": "time per request",
    "batch_time": "time per batch",
    "other_time": "time outside computing",
    "accepted": "requests accepted",
    "rejected": "requests rejected",
    "lost": "requests lost",
    "timeouts": "time-outs",
    "timeout_limit": "time-out",
    "timed_share": "share of the connections' time that was timed",
    "warm_up_share": "share of the time spent on opening handshakes",
    "smallest_share": "smallest tunnel's share",
    "unsaturated": "share of trials that did not saturate the device",
    "generator_load": "load generator's CPU load",
    "worker_load": "workers' CPU load",
    "capacity_at_least": "share of searches that did not reach the limit",
    "cpu_time_per_gb": "CPU time per GB",
    "energy_per_gb": "energy per GB",
    "cpu_series_time": "length of the CPU series",
    "energy_series_time": "length of the energy series",
    "cpu_load_server_light": "CPU load of the server under light load",
    "power_server_light": "power of the server under light load",
    **{
        f"{key}_{statistic}": name.format(adjective)
        for statistic, adjective in _STATISTICS.items()
        for key, name in (
            ("latency", "{} latency"),
            ("send_delay", "{} delay in sending"),
            ("wrk_filled_latency", "{} latency as wrk reports it"),
        )
    },
    **{
        f"{key}_{role}": name.format(host)
        for role, host in _HOSTS.items()
        for key, name in (
            ("cpu_load", "CPU load of {}"),
            ("cpu_time", "CPU time of {}"),
            ("cpu_per_gbit", "CPU time of {} per gigabit"),
            ("cpu_per_request", "CPU time of {} per request"),
            ("program_time", "CPU time of the program on {}"),
            ("handshakes", "handshakes on {}"),
            ("energy", "energy of {}"),
            ("power", "power of {}"),
        )
    },
}
