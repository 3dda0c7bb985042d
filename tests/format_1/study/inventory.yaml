format: 1
lab: true
server: {options: {vpn: {esp: userspace}}}
nics:
  slow: {profile: emulated, ports: {https: 18445}}
  twin: {profile: own-card, environment: {STUDY_NOTE: plain}}
