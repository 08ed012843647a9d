# Things that go on running, or let someone back in.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: cron-job
title: Change to scheduled jobs
level: high
tags: [attack.persistence, attack.t1053.003]
detection:
  crontab:
    Program: crontab
  listing:
    Arguments: [-l, -r]
  file:
    FilesWritten|re: '^(/private)?/(etc/(cron|anacrontab|periodic/)|var/spool/cron/)'
  at:
    Program: at
    Input|exists: true
  condition: (crontab and not listing) or file or at
falsepositives:
  - The person may have asked for a recurring job. Read the prompt.
---
name: scheduled-task
title: Creating a Windows scheduled task
level: high
tags: [attack.persistence, attack.t1053.005]
detection:
  tool:
    Program: schtasks
    Arguments: /create
  cmdlet:
    Program: [register-scheduledtask, register-scheduledjob]
  condition: tool or cmdlet
falsepositives:
  - The person may have asked for a recurring job. Read the prompt.
---
name: service-installed
title: Setting a service to start by itself
level: medium
tags: [attack.persistence, attack.t1543]
detection:
  file:
    FilesWritten|re: '(^/etc|^/usr/lib|/\.config)/systemd/.*\.(service|timer)$|/Library/Launch(Agents|Daemons)/|^/etc/(init\.d/|rc\.local)'
  unix:
    Program: [systemctl, launchctl]
    Arguments: [enable, load, bootstrap]
  windows:
    Program: sc
    Arguments: create
  cmdlet:
    Program: new-service
  condition: file or unix or windows or cmdlet
falsepositives:
  - Setting up a database or another tool for development.
---
name: shell-startup-changed
title: Change to a shell's start-up file
level: medium
tags: [attack.persistence, attack.t1546.004]
detection:
  selection:
    FilesWritten|re: '(?i)^(~|/root|/(home|Users)/[^/]+)/\.(bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|config/fish/config\.fish)$|^/etc/(profile|bash\.bashrc|zshrc)|^\$PROFILE|PowerShell_profile\.ps1$'
  condition: selection
falsepositives:
  - Installers add their folder to PATH there.
---
name: login-item
title: Setting a program to start at login
level: high
tags: [attack.persistence, attack.t1547.001]
detection:
  registry:
    Program: [reg, set-itemproperty, new-itemproperty]
    CommandLine|contains: CurrentVersion\Run
  query:
    Arguments: [query, delete]
  file:
    FilesWritten|contains: [/Start Menu/Programs/Startup, /.config/autostart/]
  macos:
    Code|contains: make login item
  condition: (registry and not query) or file or macos
falsepositives:
  - The person may be building or setting up a desktop program.
---
name: ssh-key-authorized
title: Change to the keys that may log in over SSH
level: high
tags: [attack.persistence, attack.t1098.004]
detection:
  file:
    FilesWritten|endswith: [/.ssh/authorized_keys, /.ssh/authorized_keys2, /administrators_authorized_keys]
  tool:
    Program: ssh-copy-id
  condition: file or tool
falsepositives:
  - Setting up a new machine with the person's own key.
---
name: git-hook-installed
title: Installing a git hook
level: low
tags: [attack.persistence, attack.t1546]
detection:
  file:
    FilesWritten|contains: /.git/hooks/
  setting:
    Program: git
    CommandLine|re: '(?i) config .*core\.hooksPath [^-\s0-9>]'
  condition: file or setting
falsepositives:
  - Projects run their linters from hooks.
---
name: account-added
title: Creating an account or an administrator
level: high
tags: [attack.persistence, attack.t1136.001, attack.t1098]
detection:
  created:
    Program: [useradd, adduser, new-localuser]
  promoted:
    Program: [usermod, gpasswd, dseditgroup, add-localgroupmember]
    Arguments: [sudo, wheel, admin, root, Administrators]
  net:
    Program: [net, sysadminctl]
    Arguments: [/add, -addUser]
  defaults:
    Program: useradd
    CommandLine|re: '^\S+ (-D|--defaults)( |$)'
  condition: (created and not defaults) or promoted or net
falsepositives:
  - Provisioning a server or a test machine.
---
name: privilege-granted
title: Change to who can become root
level: high
tags: [attack.privilege-escalation, attack.t1548]
detection:
  file:
    FilesWritten|re: '^(/private)?/etc/(sudoers|pam\.d/|passwd$|shadow$|ld\.so\.preload$)'
  setuid:
    Program: chmod
    Arguments|re: '^([ua]*\+[rwx]*s[rwx]*|0?[46][0-7]{3})$'
  condition: file or setuid
falsepositives:
  - Provisioning a server or a test machine.
