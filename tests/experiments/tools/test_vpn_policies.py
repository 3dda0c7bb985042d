from experiments.tools.strongswan.paths import parse_policies

TEMPLATE = "\ttmpl src 192.0.2.1 dst 192.0.2.2\n\t\tproto esp reqid 1 mode tunnel\n"


def test_only_policies_that_would_act_on_traffic_count():
    listing = (
        "src 0.0.0.0/0 dst 0.0.0.0/0 \n\tsocket in priority 0 ptype main \n"
        "src 192.0.2.0/24 dst 192.0.2.0/24 \n\tdir out priority 175423 ptype main \n"
        f"src ::/0 dst ::/0 \n\tdir out priority 1 ptype main \n{TEMPLATE}\tif_id 0x2a\n"
        "src 192.0.2.7/32 dst 203.0.113.0/24 \n\tdir out action block priority 0 ptype main \n"
        f"src 2001:db8::/64 dst 2001:db8:1::5/128 proto tcp \n\tdir in priority 9 ptype main \n{TEMPLATE}"
    )
    blocking, encrypting = parse_policies(listing)
    assert blocking.joins("203.0.113.9", "192.0.2.7")
    assert not blocking.joins("203.0.113.9", "192.0.2.8")
    assert encrypting.touches("2001:db8::9")
    assert not encrypting.touches("192.0.2.7")
