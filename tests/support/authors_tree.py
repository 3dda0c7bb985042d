"""A small tree in the layout of the main study's repository. Every number in it is made up."""

IPSEC = "cases/ipsec/result/data"
RADIUS = "cases/radius/result"
NGINX = "cases/nginx/result"


def version(name, kernel, architecture):
    return (
        "OpenSSL 3.0.2 15 Mar 2022\n\nDescription:\tUbuntu 22.04 LTS\n\n"
        f"Linux {name} {kernel} #1 SMP {architecture} {architecture} GNU/Linux\n"
    )


def symmetric(*kilobytes):
    return "".join(
        f"64 bytes 3 seconds aes-256-gcm decryption\n{each * 2:.2f}kB/s\n"
        f"64 bytes 3 seconds sha256 encryption\n{each:.2f}kB/s\n"
        for each in kilobytes
    )


def ping(mean_ms):
    return (
        "PING 192.0.2.5 (192.0.2.5) 56(84) bytes of data.\n"
        + "".join(
            f"64 bytes from 192.0.2.5: icmp_seq={n} ttl=64 time={mean_ms} ms\n"
            for n in range(1, 41)
        )
        + "\n--- 192.0.2.5 ping statistics ---\n"
        "40 packets transmitted, 40 received, 0% packet loss, time 39000ms\n"
        f"rtt min/avg/max/mdev = {mean_ms}/{mean_ms}/{mean_ms}/0.000 ms\n"
    )


def iperf3(megabits):
    sent, received = (f"{rate / 8.388608:.0f} MBytes   {rate}" for rate in (megabits + 9, megabits))
    return (
        "Connecting to host 192.0.2.5, port 5201\n"
        "[  4] local 192.0.2.2 port 40000 connected to 192.0.2.5 port 5201\n"
        "[ ID] Interval           Transfer     Bandwidth       Retr  Cwnd\n"
        f"[  4]   0.00-1.00   sec  {sent} Mbits/sec    0    300 KBytes\n"
        "- - - - - - - - - - - - - - - - - - - - - - - - -\n"
        "[ ID] Interval           Transfer     Bandwidth       Retr\n"
        f"[  4]   0.00-1.00   sec  {sent} Mbits/sec    0             sender\n"
        f"[  4]   0.00-1.00   sec  {received} Mbits/sec                  receiver\n"
        "\niperf Done.\n"
    )


def timed(*reals):
    return "".join(f"\nreal\t{real}s\nuser\t0m0.100s\nsys\t0m0.200s\n" for real in reals)


def table(name):
    return (
        "hardware,worker_processes,thread,file size,Latency Avg,Latency Max,Requests/sec,"
        "Transfer/sec\n"
        f"{name},1,1,1k,750.00us  ,1.50s ,400.5,500.00KB\n"
        f"{name},4,1,10m,120.00ms,1.90s,12,1.50GB\n"
    )


def files():
    sweep = "requests: 1000 count: 10000\n"
    return {
        "basic/results/server": symmetric(400, 600),
        "basic/results/server_version": version("big", "5.4.0-1-generic", "x86_64"),
        "basic/results/server_asymmetric": "null rsa 2048 bits 0.001s 0.0001s 1000.0 9000.0\n",
        "basic/results/server_asymmetric_backup": "null rsa 2048 bits 1.0s 1.0s 1.0 1.0\n",
        "basic/results/mellanox": symmetric(100, 120),
        "basic/results/mellanox_version": version("small", "6.1.0-other", "aarch64"),
        "basic/results/mellanox_asymmetric": (
            "null ecdhp  256 bits   0.0010s   0.0010s    900.0    900.0\n"
            "pka ecdsap  384 bits   0.0050s   0.0100s    200.0    100.0\n"
        ),
        "basic/results/octeon_10": symmetric(700),
        "basic/results/rented": symmetric(300, 320),
        "basic/results/rented_version": version("cloud", "5.15.0", "x86_64"),
        f"{IPSEC}/aes256gcm128/tmp_smartnic_ping.txt": ping("0.200"),
        f"{IPSEC}/aes256gcm128/smartnic_aes256gcm_ping.txt": ping("0.300"),
        f"{IPSEC}/aes256gcm128/smartnic_aes256gcm.txt": iperf3(700),
        f"{IPSEC}/aes256gcm128/server_aes256gcm.txt": iperf3(900),
        f"{IPSEC}/aes256cbc/smartnic_normal_ping.txt": ping("0.150"),
        f"{IPSEC}/aes256cbc/long_bf2_ipsec_tcp.txt": iperf3(800),
        f"{RADIUS}/latency/raw/auth_time_single_thousand_count_nic.txt": timed("0m0.400"),
        f"{RADIUS}/throughput/request_rate_single_thread_radperf_nic.txt": (
            f"{sweep}{timed('0m12.500')}radperf: Failed adding event at 7\n{timed('0m2.000')}"
        ),
        f"{RADIUS}/throughput/radperf_multi_thread_nic.txt": sweep + timed("1m20.000"),
        f"{RADIUS}/throughput/radperf_multi_thread_nic2.txt": sweep + timed("0m20.000"),
        f"{RADIUS}/throughput/radperf_multi_thread_bf2.txt": sweep + timed("0m10.000"),
        f"{NGINX}/data/smartnic_result.csv": table("smartnic"),
        f"{NGINX}/latency/single_core_latency.dat": (
            '#  SmartNIC(TLS12)  SmartNIC(TLS13)  Server\n"1KB"  0.90  0.75  0.50\n'
        ),
        f"{NGINX}/throughput/single_core_throughput.dat": (
            '#  SmartNIC(TLS1.2)  SmartNIC(TLS1.3)  Server\n"1KB"  390  400.5  900\n'
        ),
        # What a full clone also holds, none of it a log.
        "basic/results/README": "Notes on the results\n",
        "basic/results/asymmetric_result.csv": "a,b\n",
        "basic/results/dat/server_hash.dat": "16 1\n",
        f"{IPSEC}/preprocess/server_aes256gcm.txt": "900\n901\n",
        f"{RADIUS}/latency/auth_time_single_thousand_count_nic.txt": "0.4\n",
        f"{RADIUS}/throughput/radperf_nic.csv": "1,2,3\n",
    }


def write(folder, changed=None, encode=str.encode):
    for name, text in (files() | (changed or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return folder
