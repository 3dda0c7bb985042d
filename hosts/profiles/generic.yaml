title: Any Linux host or card
run_on_hardware: false
notes: Software cryptography only. It has been run on the lab's namespaces, not on a card.
management_interfaces: [tmfifo_net*, oob_net*]
