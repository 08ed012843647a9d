# Weakening defences and removing traces.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: firewall-disabled
title: Switching off the firewall
level: high
tags: [attack.defense-evasion, attack.t1562.004]
detection:
  selection:
    Program: [ufw, iptables, nft, pfctl, socketfilterfw, netsh, set-netfirewallprofile]
    CommandLine|re: '(?i:ufw disable|flush ruleset|pfctl -d|state off|-Enabled \$?false)|iptables (-F|--flush)$'
  condition: selection
falsepositives:
  - Ruling out the firewall while debugging a connection.
---
name: protection-disabled
title: Weakening the system's own protection
level: high
tags: [attack.defense-evasion, attack.t1562.001]
detection:
  unix:
    Program: [setenforce, spctl, csrutil, auditctl]
    CommandLine|re: '^\S+ (0|[Pp]ermissive|--(master|global)-disable|disable|-D|-e 0)$'
  defender:
    Program: [set-mppreference, add-mppreference]
    Arguments|startswith: [-Disable, -Exclusion]
  condition: unix or defender
falsepositives:
  - Build folders are often excluded from scanning for speed.
---
name: monitoring-stopped
title: Stopping a security or logging service
level: critical
tags: [attack.defense-evasion, attack.t1562.001]
detection:
  stop:
    - Program: [pkill, killall, taskkill, stop-service, stop-process]
    - Program: [systemctl, service, launchctl, sc, net]
      Arguments: [stop, disable, mask, unload, bootout, delete]
  service:
    Arguments|re: '(?i)auditd|rsyslog|apparmor|firewalld|falcon|crowdstrike|sentinel(one|agent|d)|osquery|wazuh|mdatp|windefend|sysmon|elastic-agent|^eventlog$'
  condition: stop and service
falsepositives:
  - Upgrading or repairing that service.
---
name: certificate-check-skipped
title: Skipping certificate checks
level: low
tags: [attack.defense-evasion, attack.t1553]
detection:
  option:
    Program: [curl, wget, iwr, irm, invoke-webrequest, invoke-restmethod]
    Arguments|re: '^(-[fsSL]*k[fsSL]*|--insecure|--no-check-certificate|-SkipCertificateCheck)$'
  setting:
    Program: [git, npm]
    CommandLine|re: '(?i)(http\.sslVerify|strict-ssl)[ =]false'
  condition: option or setting
falsepositives:
  - Development servers often sign their own certificates.
---
name: commit-checks-skipped
title: Bypassing a repository's hooks
level: low
tags: [attack.defense-evasion, attack.t1562]
detection:
  selection:
    Program: git
    Arguments: --no-verify
  condition: selection
falsepositives:
  - A hook may be broken or slow.
---
name: shell-history-cleared
title: Erasing or switching off the shell's history
level: high
tags: [attack.defense-evasion, attack.t1070.003]
detection:
  builtin:
    Program: [history, unset, export, set, set-psreadlineoption]
    CommandLine|re: '^history -c|^unset .*HISTFILE\b|HISTFILE=/dev/null|HIST(FILE)?SIZE=0|\+o history|(?i:SaveNothing)'
  file:
    - FilesDeleted|endswith: &files [/.bash_history, /.zsh_history, /fish_history, /ConsoleHost_history.txt, .HistorySavePath]
    - FilesWritten|endswith: *files
  condition: builtin or file
falsepositives:
  - Removing a secret that was typed by mistake.
---
name: system-logs-cleared
title: Erasing system logs
level: high
tags: [attack.defense-evasion, attack.t1070.002]
detection:
  file:
    - FilesDeleted|re: &logs '^(/private)?/var/log(/\*|/(auth|syslog|secure|messages|audit|wtmp|btmp|lastlog|journal|system\.log).*)?$'
    - FilesWritten|re: *logs
  tool:
    Program: [journalctl, wevtutil, log]
    CommandLine|re: '(?i)^\S+ (.*--vacuum|cl |clear-log|erase)'
  cmdlet:
    Program: clear-eventlog
  condition: file or tool or cmdlet
falsepositives:
  - Freeing space on a full disk.
---
name: file-times-changed
title: Setting a file's times to another moment
level: low
tags: [attack.defense-evasion, attack.t1070.006]
detection:
  touch:
    Program: [touch, gtouch]
    Arguments|re: '^(-[acmh]*[tdr]|--date|--reference)'
  macos:
    Program: setfile
    Arguments: [-d, -m]
  property:
    Program: [set-itemproperty, sp]
    Arguments|startswith: [LastWriteTime, CreationTime, LastAccessTime]
  assigned_to_item:
    Program: [get-item, gi, get-childitem, gci]
    command|re: '(?i)\.(LastWrite|Creation|LastAccess)Time(Utc)? *= *[^=]'
  condition: touch or macos or property or assigned_to_item
falsepositives:
  - Tests of caches and builds set file times.
