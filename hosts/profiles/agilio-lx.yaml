like: generic
title: Netronome Agilio LX
run_on_hardware: false
notes: >-
  Not run on the card. A catalogue entry: it sets up no accelerator, so it measures software
  cryptography on the host that holds the card, which has no CPU to run Linux.
  The source is the survey that data/cards.yaml cites.
catalogue: agilio-lx
