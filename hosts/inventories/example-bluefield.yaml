# An example to copy: a BlueField-2 behind a server, and a client. Its names lead nowhere.
format: 1
client: {ssh: me@client.example, address: 192.0.2.2, sudo: true}
server: {ssh: me@server.example, address: 192.0.2.5, sudo: true}
nics:
  bf2: {ssh: ubuntu@bf2.example, via: server, address: 192.0.2.15, profile: bluefield-2, sudo: true}
