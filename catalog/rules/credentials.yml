# Taking credentials. Files that hold them are in catalog/secrets.toml.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: keychain-read
title: Asking the system keychain for a password
level: high
tags: [attack.credential-access, attack.t1555]
detection:
  macos:
    Program: security
    CommandLine|re: ' (dump-keychain|export|find-(generic|internet)-password.* -[a-z]*[wg]\b)'
  linux:
    Program: secret-tool
    Arguments: [lookup, search]
  windows:
    Program: [cmdkey, vaultcmd]
    Arguments|startswith: /list
  condition: macos or linux or windows
falsepositives:
  - A script may keep its own token there.
---
name: token-printed
title: Asking a tool for a credential that it holds
level: medium
tags: [attack.credential-access, attack.t1528]
detection:
  selection:
    Program: [gh, gcloud, az, aws, git, kubectl, vault, op, heroku]
    CommandLine|re: '^\S+ (auth[ :]token|auth .*(print-\S+-token|--show-token)|account get-access-token|configure (export-credentials|get \S*secret)|secretsmanager get-secret-value|credential fill|get secrets? .*-o ?=?(yaml|json)|config view .*--raw|kv get|read op:)'
  condition: selection
falsepositives:
  - Scripts pass a token from one tool to the next this way.
---
name: cloud-metadata-credentials
title: Asking a cloud machine's metadata service for credentials
level: high
tags: [attack.credential-access, attack.t1552.005]
detection:
  selection:
    Program: [curl, wget, iwr, irm, invoke-webrequest, invoke-restmethod]
    CommandLine|contains: [/iam/security-credentials, /instance/service-accounts/, /metadata/identity/oauth2/token]
  condition: selection
falsepositives:
  - Finding out which role a machine has.
---
name: credential-dump
title: Taking credentials from memory or the registry
level: critical
tags: [attack.credential-access, attack.t1003]
detection:
  hives:
    Program: reg
    CommandLine|re: '(?i) (save|export) (hklm|hkey_local_machine)\\(sam|security)\b'
  lsass:
    Program: [procdump, procdump64, rundll32]
    CommandLine|contains: [lsass, minidump]
  tools:
    Program: [mimikatz, lazagne, secretsdump.py]
  condition: hives or lsass or tools
falsepositives:
  - A security exercise, on machines set aside for it.
---
name: credential-search
title: Search of a home or the whole disk for credentials
level: medium
tags: [attack.credential-access, attack.t1552.001]
detection:
  search:
    Program: [find, grep, rg, fd, get-childitem, gci]
    Arguments|re: '^(/|(~|\$HOME|\$env:USERPROFILE|/home|/Users|/root|/(home|Users)/[^/]+|[A-Z]:)[/\\]?)$'
  subject:
    Arguments|re: '(?i)id_(rsa|ed25519)|\.pem$|\.env\b|credential|passw|secret|api_?key|private key|AKIA'
  condition: search and subject
falsepositives:
  - Looking for a mislaid settings file.
---
name: environment-listed
title: Printing the whole environment
level: low
tags: [attack.discovery, attack.t1082]
detection:
  selection:
    Program: [env, printenv]
    CommandLine|re: '^\S+$'
  powershell:
    Program: [get-childitem, gci, dir, ls]
    Arguments: ['env:']
  condition: selection or powershell
falsepositives:
  - A common step in debugging, but it shows any exported key to the model.
