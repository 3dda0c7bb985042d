like: generic
title: A card of the user's own
run_on_hardware: false
facts: {word: echo steady}
