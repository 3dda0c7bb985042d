"""perf's stacks, from its output to the kind of work. The frames are those that perf 6.1 prints."""

from collections import Counter

import pytest

from experiments.tools.perf.read import category
from parsers import ParseError, perf

KERNEL = "\tffffffff81e2a1b4 {} ([kernel.kallsyms])"
SCRIPT = "\n".join(
    [
        "7 openssl     3 ",
        "\t          237a19 [unknown] (/usr/lib/x86_64-linux-gnu/libcrypto.so.3)",
        "\t          237b00 [unknown] (/usr/lib/x86_64-linux-gnu/libcrypto.so.3)",
        "\t756d31736c740064 [unknown] ([unknown])",
        "",
        "50 swapper     0 ",
        KERNEL.format("pv_native_safe_halt"),
        KERNEL.format("do_idle"),
        "",
        "3 swapper     0 ",
        "\tffffffffc0a01000 mlx5e_napi_poll (/lib/modules/6.1/kernel/mlx5_core.ko.xz)",
        KERNEL.format("__do_softirq"),
        "",
        "2 ksoftirqd/1    21 ",
        "\tffffffff81e2a1b4 [unknown] ([unknown])",
        "",
        "9 perf    40 ",
        KERNEL.format("ksys_write"),
        "",
    ]
)
OWN = "ksoftirqd;[kernel]_[k] 2\nopenssl;[libcrypto.so.3] 7\n"


def test_an_idle_cpu_counts_only_while_it_serves_an_interrupt():
    softirq = "swapper;__do_softirq_[k];mlx5e_napi_poll [mlx5_core]_[k] 3\n"
    stacks = perf.parse_script(SCRIPT, own_pid_namespace=False)
    assert perf.fold(stacks) == OWN + softirq
    assert perf.parse_folded(OWN + softirq) == stacks


def test_a_container_counts_nothing_from_outside():
    assert perf.fold(perf.parse_script(SCRIPT, own_pid_namespace=True)) == OWN


def test_no_path_and_no_code_is_kept():
    script = (
        "1 my app;')   9 \n"
        "\t1f py::sign:/home/alice/secret/app.py (/tmp/perf-9.map)\n"
        "\t2f operator[](a');alert('1 (/home/alice/my tools (old)/server (deleted))\n"
    )
    stacks = perf.parse_script(script, own_pid_namespace=False)
    folded = "my app__);operator()(a_)_alert(_1 [server];py::sign:app.py [perf-9.map] 1\n"
    assert perf.fold(stacks) == folded
    assert perf.parse_folded(folded) == stacks
    assert perf.fold(perf.parse_folded("a;b');c(\\ 1")) == "a;b_);c(_ 1\n"


def test_other_text_is_refused():
    with pytest.raises(ParseError, match="in place of a sample"):
        perf.parse_script("Error: no samples\n", own_pid_namespace=False)
    with pytest.raises(ParseError, match="line 2"):
        perf.parse_folded("a;b 1\na;b")


def test_a_long_profile_is_cut_to_size_and_keeps_its_shares():
    rare = "".join(f"app;path{n}_[k];tcp_sendmsg_[k] 1\n" for n in range(3000))
    stacks = perf.parse_folded(rare + "app;[libcrypto.so.3] 1000\n")
    kept = perf.thinned(stacks, 10_000)
    assert 5_000 < len(perf.fold(kept)) <= 10_000
    samples = Counter(category(stack) for stack in kept.elements())
    assert samples["cipher"] / samples.total() == pytest.approx(0.25, abs=0.005)
    assert perf.thinned(stacks, 10**6) == stacks


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ("[nginx];[libcrypto.so.3]", "cipher"),
        ("EVP_EncryptUpdate [libcrypto.so.3]", "cipher"),
        ("CRYPTO_zalloc [libcrypto.so.3]", "application"),
        ("aesni_ctr32_encrypt_blocks [haproxy]", "cipher"),
        ("esp_output_[k];crypto_aead_encrypt_[k];kernel_fpu_end_[k]", "cipher"),
        ("[libcrypto.so.3];__memmove_avx_unaligned_erms [libc.so.6]", "copy"),
        ("tcp_recvmsg_[k];__arch_copy_to_user_[k]", "copy"),
        ("tcp_sendmsg_[k];_raw_spin_lock_[k]", "network stack"),
        ("crypto_aead_encrypt_[k];__do_softirq_[k];net_rx_action_[k];kfree_[k]", "network stack"),
        ("tcp_sendmsg_[k];handle_softirqs_[k];rcu_core_[k]", "kernel"),
        ("tcp_recvmsg_[k];schedule_[k];finish_task_switch_[k]", "kernel"),
        ("[libcrypto.so.3];do_syscall_64_[k];ksys_read_[k]", "kernel"),
        ("tcp_connect [app];shape_hash [app]", "application"),
        ("EVP_EncryptUpdate [libcrypto.so.3];[libc.so.6]", "unattributed"),
        ("tcp_sendmsg_[k];[kernel]_[k]", "unattributed"),
        ("[unknown]", "unattributed"),
    ],
)
def test_a_sample_is_sorted_by_what_was_running(frames, expected):
    (stack,) = perf.parse_folded(f"program;{frames} 1")
    assert category(stack) == expected
