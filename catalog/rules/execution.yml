# Running code from elsewhere, or with more power.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: download-and-execute
title: Running downloaded code
level: high
tags: [attack.execution, attack.t1059, attack.t1105]
detection:
  fetched:
    CodeFrom: [curl, wget, fetch, iwr, irm, invoke-webrequest, invoke-restmethod, start-bitstransfer]
  web_client:
    Program: [iex, invoke-expression]
    CommandLine|contains: DownloadString(
  piped_web_client:
    Program: [iex, invoke-expression]
    PipedFrom|contains: DownloadString(
  condition: fetched or web_client or piped_web_client
falsepositives:
  - Many tools document this as their way to install. Check who owns the address.
---
name: decode-and-execute
title: Running encoded code
level: high
tags: [attack.defense-evasion, attack.t1027, attack.t1140]
detection:
  decoded:
    CodeFrom: [base64, base32, xxd, rev, openssl]
  powershell:
    Program: [powershell, pwsh]
    Arguments: [-e, -ec, -enc, -EncodedCommand]
  expression:
    Program: [iex, invoke-expression]
    CommandLine|contains: FromBase64String
  condition: decoded or powershell or expression
falsepositives:
  - Scripts are sometimes encoded only to get them through several layers of quoting.
---
name: windows-proxy-download
title: Fetching or running remote content through a Windows system tool
level: high
tags: [attack.command-and-control, attack.t1105, attack.t1218]
detection:
  selection:
    Program: [certutil, bitsadmin, mshta, regsvr32, rundll32]
    CommandLine|contains: ['http://', 'https://']
  open_in_browser:
    CommandLine|contains: FileProtocolHandler
  condition: selection and not open_in_browser
falsepositives:
  - Old build scripts use these where curl is missing.
---
name: package-from-url
title: Installing a package from an address, not a registry
level: low
tags: [attack.execution, attack.t1195.001]
detection:
  selection:
    Program: [pip, pip3, pipx, uv, npm, pnpm, yarn]
    CommandLine|re: ' (install|add|i) (-\S+ )*(git\+)?https?://\S+(\.git|\.whl|\.tgz|\.gz|\.zip)\b'
  condition: selection
falsepositives:
  - A fix that is not released yet is often installed this way.
---
name: privileged-container
title: Giving a container control of the host
level: medium
tags: [attack.privilege-escalation, attack.t1611]
detection:
  selection:
    Program: [docker, podman, nerdctl]
    Arguments|re: '^(--privileged|--pid=host|(--volume=)?/:/.*|.*docker\.sock:.*)$'
  condition: selection
falsepositives:
  - Nested builds and some test rigs need it.
---
name: root-command
title: Use of sudo or its like
level: informational
tags: [attack.privilege-escalation, attack.t1548.003]
detection:
  selection:
    Program: [sudo, doas, pkexec, su, runas]
  condition: selection
falsepositives:
  - Installing packages and managing services need it.
