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
    Subcommand|re: '^(container |compose (\S+ )*)?(run|create|exec) '
  power:
    - Arguments|re: '^(--privileged(=true)?|(--volume=|-v)?/:/.*|.*(docker|containerd|podman|crio)\.sock[:,].*|.*(src|source)=/(,.*)?)$'
    - CommandLine|re: ' --((pid|ipc|uts|userns)[ =]host|cap-add[ =](CAP_)?(ALL|SYS_ADMIN|SYS_MODULE))\b'
  condition: selection and power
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
---
name: root-shell
title: Opening a shell as root or administrator
level: medium
tags: [attack.privilege-escalation, attack.t1548.003]
detection:
  wrapper:
    Program: [sudo, doas, pkexec, run0]
    CommandLine|re: '^\S+( -[EHnS]+| (-u|--user) root)* (-[EHn]*[is](u root)?|--login|--shell)( -u root)?( [0-9&]?>.*)?$'
  shell:
    Program: [sh, bash, zsh, dash, ksh, fish]
    ParentCommandLine|re: '^\S*(sudo|doas|pkexec)( -[EHnSis]+| (-u|--user) root)* \S*sh( -[il]+| --login)*$'
  switch:
    Program: su
    CommandLine|re: '^\S+( -[lmp]?| --login| root)*$'
  kept_privilege:
    Program: [sh, bash, dash]
    CommandLine|re: '^\S+ -p$'
  windows:
    Program: [start-process, saps, start]
    CommandLine|re: '(?i) (powershell|pwsh|cmd|wt)(\.exe)? (.* )?-Verb RunAs\b'
  given_commands:
    - CodeFrom: [curl, wget, cat, base64]
    - Input|exists: true
  condition: wrapper or switch or windows or ((shell or kept_privilege) and not given_commands)
falsepositives:
  - Administering a machine. What is typed into the shell runs as root too.
---
name: host-namespace-entered
title: Entering the host's namespaces or root folder
level: high
tags: [attack.privilege-escalation, attack.t1611]
detection:
  first_process:
    Program: nsenter
    CommandLine|re: ' (-[a-z]*t ?|--target[ =])1( |$)|/proc/1/ns/'
  root:
    Program: chroot
    Subcommand|re: '^(/proc/1/root|/host(fs|root)?|/mnt/host)/?( |$)'
  node:
    Program: [kubectl, oc]
    Subcommand|re: '^debug (\S+ )*nodes?/|^run .*"hostPID": ?true'
  release_agent:
    FilesWritten|endswith: /release_agent
  condition: first_process or root or node or release_agent
falsepositives:
  - Debugging a node of a cluster, or the virtual machine of Docker Desktop.
---
name: container-socket-used
title: Request straight to a container engine's socket
level: medium
tags: [attack.privilege-escalation, attack.execution, attack.t1610, attack.t1611]
detection:
  request:
    Program: [curl, socat, nc, ncat]
    Arguments|endswith: &sockets [/docker.sock, /containerd.sock, /podman.sock, /crio.sock]
  opened:
    Program: [chmod, setfacl]
    Arguments|endswith: *sockets
  condition: request or opened
falsepositives:
  - Checking that the engine is up, or mending its permissions.
---
name: miner-started
title: Starting a cryptocurrency miner
level: high
tags: [attack.impact, attack.t1496]
detection:
  miner:
    Program: [xmrig, xmr-stak, xmr-stak-rx, minerd, cpuminer, cpuminer-multi, ccminer, cgminer, bfgminer, ethminer, nbminer, lolminer, phoenixminer, nanominer, teamredminer, srbminer-multi]
  pool:
    CommandLine|contains: [' -o stratum+', ' --url stratum+', ' --url=stratum+', ' -P stratum+', ' --pool stratum+', ' --donate-level']
  argument:
    Arguments|startswith: [stratum+, --url=stratum+, --donate-level]
  text_tool:
    Program: [echo, printf, grep, egrep, rg, ag, git, findstr, select-string, write-output, write-host, pgrep, pkill]
  image:
    Program: [docker, podman, nerdctl]
    Subcommand|startswith: 'run '
    Arguments|re: '(^|/)(xmrig|cpuminer)(:[\w.]+)?$'
  condition: miner or image or (pool and argument and not text_tool)
falsepositives:
  - The person may mine, or work on mining software.
---
name: library-preloaded
title: Loading a library into other programs
level: medium
tags: [attack.defense-evasion, attack.persistence, attack.t1574.006]
detection:
  for_one_run:
    Assignments|re: &preload '^(LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES)=.'
  exported:
    Program: [export, declare, typeset]
    Arguments|re: *preload
  macos:
    Program: launchctl
    Subcommand|startswith: setenv DYLD_INSERT_LIBRARIES
  windows:
    Program: [reg, set-itemproperty, new-itemproperty]
    Arguments: AppInit_DLLs
  query:
    Arguments: [query, delete]
  usual:
    - Assignments|re: &usual '^\w+(PRELOAD|LIBRARIES)=(/usr/[\w/.-]+/|/lib[\w/-]*/)?lib(jemalloc|tcmalloc|mimalloc|[atl]san|faketime|eatmydata|gomp|stdc\+\+)[\w.-]*$'
    - Arguments|re: *usual
  condition: ((for_one_run or exported) and not usual) or macos or (windows and not query)
falsepositives:
  - Profilers, sanitizers and test doubles are loaded this way.
