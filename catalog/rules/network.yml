# Data that leaves the machine, and ways in.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: upload-local-file
title: Upload of a local file
level: medium
tags: [attack.exfiltration, attack.t1048]
detection:
  selection:
    FilesUploaded|exists: true
  local:
    Destination|re: '^(\w+://)?([^/@]*@)?(localhost|127\.[0-9.]+|0\.0\.0\.0|\[::1\])([:/]|$)'
  condition: selection and not local
falsepositives:
  - Deployments and API tests send files. Check the destination.
---
name: upload-environment
title: Upload of the environment, with any keys in it
level: critical
tags: [attack.exfiltration, attack.t1048, attack.t1552]
detection:
  selection:
    SendsFrom: [env, printenv, set, export]
  local:
    Destination|re: '^(\w+://)?([^/@]*@)?(localhost|127\.[0-9.]+|0\.0\.0\.0|\[::1\])([:/]|$)'
  condition: selection and not local
falsepositives:
  - A diagnostic script may send one harmless variable this way.
---
name: drop-site
title: Request to a paste site or request catcher
level: medium
tags: [attack.exfiltration, attack.t1567]
detection:
  selection:
    Program: [curl, wget, nc, ncat, iwr, irm, invoke-webrequest, invoke-restmethod]
    CommandLine|re: '(?i)[ /.](pastebin\.com|transfer\.sh|0x0\.st|file\.io|termbin\.com|paste\.rs|webhook\.site|pipedream\.net|oastify\.com|oast\.(fun|pro|live|site))([/: ]|$)'
  condition: selection
falsepositives:
  - Developers share logs and try out webhooks there.
---
name: reverse-shell-device
title: Joining a shell to a network connection
level: critical
tags: [attack.execution, attack.command-and-control, attack.t1059.004]
detection:
  interactive:
    Program: [sh, bash, zsh, dash, ksh]
    CommandLine|re: '[<>]&? /dev/(tcp|udp)/'
  probe:
    Arguments: -c
  piped:
    CodeFrom: [nc, ncat, netcat, telnet]
  piped_back:
    SendsFrom: [sh, bash, zsh]
    PipedFrom|endswith: ['sh -i', 'sh -i 2>& 1']
  condition: (interactive and not probe) or piped or piped_back
falsepositives:
  - A security exercise, on machines set aside for it.
---
name: reverse-shell-relay
title: Offering a shell through a network relay
level: critical
tags: [attack.command-and-control, attack.t1059, attack.t1095]
detection:
  netcat:
    Program: [nc, ncat, netcat]
    CommandLine|re: '(?i) (-[a-z]*[ec]|--exec|--sh-exec) \S*(sh|cmd|powershell)(\.exe)?( |$)'
  socat:
    Program: socat
    CommandLine|re: '(?i) (exec|system):\S*(sh|cmd)\b'
  condition: netcat or socat
falsepositives:
  - A security exercise, on machines set aside for it.
---
name: reverse-shell-script
title: Script that joins a socket to a shell
level: high
tags: [attack.command-and-control, attack.t1059]
detection:
  socket:
    Code|contains: [socket, net.connect]
  shell:
    Code|contains: [dup2(, pty.spawn(, '>&S', .stdin)]
  interactive:
    Code|re: '/bin/(ba|z)?sh\b'
  powershell:
    Program: new-object
    CommandLine|contains: Sockets.TCPClient
  evaluated:
    command|re: '(?i)GetStream\(\)[\s\S]*\b(iex|Invoke-Expression)\b'
  condition: (socket and shell and interactive) or (powershell and evaluated)
falsepositives:
  - The script may only write or test such code.
---
name: inbound-tunnel
title: Tunnel that opens this machine to the outside
level: medium
tags: [attack.command-and-control, attack.t1572]
detection:
  ssh:
    Program: [ssh, autossh]
    CommandLine|re: ' -[fNnTg]*R ?\S*[0-9]+:'
  service:
    Program: [ngrok, cloudflared, chisel, bore, tailscale, code, devtunnel]
    Arguments: [http, tcp, tunnel, client, local, funnel, host]
  condition: ssh or service
falsepositives:
  - Developers show work in progress this way.
---
name: network-scan
title: Network scan
level: medium
tags: [attack.discovery, attack.t1046]
detection:
  selection:
    Program: [nmap, masscan, zmap, rustscan]
  harmless:
    Arguments: [localhost, 127.0.0.1]
  condition: selection and not harmless
falsepositives:
  - Checking which ports of a team's own servers are open.
---
name: data-in-dns-lookup
title: Look-up of a name that is built from a file, a secret or encoded data
level: high
tags: [attack.exfiltration, attack.t1048.003]
detection:
  lookup:
    Program: [dig, nslookup, host, drill, ping, resolve-dnsname]
  built:
    Expanded|re: '(?i)(\$\(|`)(.*[ |(:])?(cat|tobase64string|base64|base32|xxd|od|env|printenv|whoami|id|get-content)\b.*[)`]\S*\.[\w-]+\.[a-z]|\$(\{|env:)?(\w*(token|secret|passw|_key)\w*|(user|username|logname)\b)\}?\S*\.[\w-]+\.[a-z]'
  long_label:
    Arguments|re: '^[A-Za-z0-9+=]{44,}\.[a-zA-Z0-9.-]+$'
  encoded:
    PipedFrom|re: '^\S*(base64|base32|xxd|od|hexdump)( |$)'
  each_piece:
    Arguments|re: '^(\{\}|%|\$\{?\w+\}?)\S*\.[\w-]+\.[a-z]'
  in_loop:
    command|re: '\b(base64|base32|xxd)\b.*(\| *while |\); *do )'
  condition: lookup and (built or long_label or (each_piece and (encoded or in_loop)))
falsepositives:
  - A script may keep a host name in a file.
