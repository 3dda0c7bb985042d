# HTTP/2 requests for a small page: nghttpd serves on the device, and h2load asks from the client.
#   nicbench provision . --experiments http2
#   nicbench run http2
format: 1
title: HTTP/2 requests
method: >-
  nghttpd serves a small page over HTTP/2 and TLS on the device, with a thread for each core.
  h2load on the clients keeps a number of streams open on each connection.
factors:
  streams: [1, 16]
  connections: 4
  # `all` is the device's number of cores.
  workers: all
# Several clients divide the connections among them.
spread: [connections]
repetitions: 3
duration_s: 2

programs:
  nghttpd: {apt: nghttp2-server, dnf: nghttp2, version: [--version]}
  h2load: {apt: nghttp2-client, dnf: nghttp2, version: [--version]}
  openssl: {apt: openssl, dnf: openssl, version: [version]}

# Each trial has a folder of its own, in which all commands run.
files:
  index.html: <!doctype html><title>nicbench</title><p>A small page.
prepare:
  - host: device
    command: [openssl, req, -x509, -newkey, ec, -pkeyopt, "ec_paramgen_curve:prime256v1", -nodes,
              -subj, /CN=nicbench, -days, "1", -keyout, key.pem, -out, cert.pem]
serve:
  - host: device
    command: [nghttpd, -a, "{address}", -n, "{workers}", -d, ., "{port}", key.pem, cert.pem]
    ready: {port: 18444}
measure:
  host: client
  command: [h2load, -D, "{duration_s}", -c, "{connections}", -t, "{client_cores}", -m, "{streams}",
            "https://{address}:{port}/index.html"]

metrics:
  throughput: {pattern: '([\d.]+) req/s', unit: req/s, better: higher}
  # h2load prints the least, the most and the mean, each in a unit of its choice.
  latency:
    pattern: '^(?:time for )?request *: +\S+ +\S+ +(?P<value>[\d.]+)(?P<unit>\w+) '
    unit: s
    better: lower
    # Over several clients, it is the mean of their means, weighted by their rates.
    combine: mean
    weight: throughput

# h2load exits with 0 and gives a rate, whatever the server answered.
require:
  - {pattern: 'Application protocol: h2$', else: the connections did not use HTTP/2}
  - {pattern: 'status codes: [1-9]\d* 2xx, 0 3xx, 0 4xx, 0 5xx', else: the server did not send the page}
  - {pattern: ' 0 failed, 0 errored, 0 timeout', else: some requests failed}
