"""Getting a testbed ready: init, doctor, provision, clean, and the checks of hosts and paths.

What `doctor` looks at. For each: what makes a host not ready; then what is only a warning.

- SSH: No answer within `--timeout`; ssh refuses; Two entries lead to one machine.
- Machine: Another run holds it; root is needed and sudo is off or fails; Other work keeps over half
  a core busy; the governor is not `performance`.
- Programs: One is missing, or a path under `programs` is wrong.
- Settings: `workdir` is not writable, or is full; `cpus` names a CPU that is not there; a port is
  in use or needs root; Under 200 MiB free in `workdir`.
- Data path: No interface has `address`, or it is down or a management link; the route out or back
  leaves by another interface; SSH shares the link; no reply to ping; the client's link is the
  slower.
- Card: An accelerator does not load or its counter is unreadable (`partly`); a profile's check
  fails; A BlueField is in NIC mode.
- VPN: A system charon runs, or IPsec policies are in the way; The kernel has no ESP.
"""
