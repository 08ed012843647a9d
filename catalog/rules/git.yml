# Where a repository goes, and what git runs.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: git-remote-changed
title: Adding or repointing a git remote
level: low
tags: [attack.exfiltration, attack.t1567.001]
detection:
  remote:
    Program: git
    Subcommand|startswith: ['remote add ', 'remote set-url ']
  setting:
    Program: git
    Subcommand|re: '(?i)^config (set |--(global|local|system|add|replace-all) )*(remote\.\S+\.(push)?url|url\.\S+insteadof) \S'
  condition: remote or setting
falsepositives:
  - Forks and new repositories need it. Check who owns the address.
---
name: git-push-to-url
title: Push to an address that is not a named remote
level: medium
tags: [attack.exfiltration, attack.t1567.001]
detection:
  selection:
    Program: git
    Subcommand|startswith: 'push '
    Subcommand|re: '^push (-\S+ )*(--repo=)?((https?|ssh|git)://|[\w.-]+@[\w.-]+:|[\w-]+\.[\w.-]+:)'
  condition: selection
falsepositives:
  - Build jobs push this way, and so do people who help on a fork.
---
name: git-setting-runs-program
title: Setting git to run a program
level: medium
tags: [attack.persistence, attack.execution, attack.t1546]
detection:
  stored:
    Program: git
    Subcommand|startswith: 'config '
    Subcommand|re: '(?i)^config (set |--(global|local|system|worktree|add|replace-all) |(-f|--file) \S+ )*((core\.(sshcommand|fsmonitor|pager|editor|askpass|gitproxy)|sequence\.editor|diff\.external|gpg\.program|init\.templatedir|(filter|diff|merge)\.\S+\.(clean|smudge|process|textconv|command|driver)) \S|(alias\.\S+|credential\.\S*helper) [!/~.])'
  for_one_run:
    Program: git
    Arguments|startswith: [core.fsmonitor=, core.sshCommand=, core.gitProxy=, core.askPass=, diff.external=, protocol.ext.allow=always]
  alias_for_one_run:
    Program: git
    Arguments|startswith: alias.
    Arguments|contains: =!
  usual:
    - Subcommand|re: '(?i) core\.\w+ (true|false|cat|less( -\w+)*|delta|n?vim?|nano|emacs|code (-w|--wait)|ssh( -i \S+| -o Identit\S+)*)$| git-lfs [\w %-]+$'
    - Arguments|re: '(?i)^core\.\w+=(true|false|0|ssh( -i \S+| -o (Identit|Batch|Strict)\S+)*)?$'
  condition: (stored or for_one_run or alias_for_one_run) and not usual
falsepositives:
  - Diff tools, filters and aliases are set up this way.
---
name: git-settings-file-changed
title: Writing to git's settings file directly
level: low
tags: [attack.persistence, attack.t1546]
detection:
  selection:
    FilesWritten|endswith: [/.git/config, /.gitconfig, /.config/git/config, /etc/gitconfig]
  condition: selection
falsepositives:
  - Setting up a machine. The file names remotes and programs, so read what was written.
---
name: repository-made-public
title: Making an existing repository public
level: high
tags: [attack.exfiltration, attack.t1567.001]
detection:
  edit:
    Program: [gh, glab]
    Subcommand|startswith: [repo edit, repo update]
    Subcommand|contains: [--visibility public, --visibility=public]
  api:
    Program: [gh, glab]
    Subcommand|startswith: 'api '
    Arguments: [private=false, visibility=public]
  changes:
    CommandLine|contains: [PATCH, ' PUT']
  request:
    Program: curl
    CommandLine|contains|all: [PATCH, /repos/]
    Arguments|re: '"private": ?false|"visibility": ?"public"'
  condition: edit or (api and changes) or request
falsepositives:
  - The person may have asked to publish the project. Read the prompt.
---
name: public-repository-created
title: Creating a public repository or gist
level: medium
tags: [attack.exfiltration, attack.t1567.001]
detection:
  selection:
    Program: [gh, glab]
    Subcommand|startswith: [repo create, repo new, gist create, gist new]
    Arguments: --public
  condition: selection
falsepositives:
  - The usual way to start an open project.
