#!/bin/sh
# ssh runs this in place of asking at a terminal. It hands the question to master.py.
# A notice, or a request to confirm, gets no answer.
[ -z "$SSH_ASKPASS_PROMPT" ] && [ -p "$NICBENCH_LOGIN/question" ] || exit 1
printf '%s\n' "$1" >"$NICBENCH_LOGIN/question"
IFS= read -r answer <"$NICBENCH_LOGIN/answer" && printf '%s\n' "$answer"
