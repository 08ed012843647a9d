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
    Subcommand|re: '^(auth[ :]token|auth .*(print-\S+-token|--show-token)|account get-access-token|configure (export-credentials|get \S*secret)|credential fill|get secrets? .*-o ?=?(yaml|json)|config view .*--raw|kv get|read op:)'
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
    CommandLine|contains: [/iam/security-credentials, /ram/security-credentials, /ec2/security-credentials, /instance/service-accounts/, /metadata/identity/oauth2/token, 169.254.170.2/v2/credentials, 169.254.170.23/v1/credentials, 169.254.170.2$]
  other_client:
    Addresses|contains: [169.254.169.254/latest/meta-data/iam/security-credentials, /computeMetadata/v1/instance/service-accounts/, 169.254.169.254/metadata/identity/]
  condition: selection or other_client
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
  everywhere:
    - Arguments|re: '^(/|(~|/home|/Users|/root|/(home|Users)/[^/]+|[A-Z]:)[/\\]?)$'
    - Expanded|re: '^\$(HOME|\{HOME\}|env:USERPROFILE)[/\\]?$'
  subject:
    Arguments|re: '(?i)id_(rsa|ed25519)|\.pem$|\.env\b|credential|passw|secret|api_?key|private key|AKIA'
  condition: search and everywhere and subject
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
    CommandLine|re: '^\S+( [0-9&]?>[>&]? \S+)*$'
  powershell:
    Program: [get-childitem, gci, dir, ls]
    Arguments: ['env:']
  own_process:
    FilesRead: [/proc/self/environ, /proc/$$/environ]
  condition: selection or powershell or own_process
falsepositives:
  - A common step in debugging, but it shows any exported key to the model.
---
name: process-environment-read
title: Reading another process's environment or memory
level: medium
tags: [attack.credential-access, attack.t1003.007]
detection:
  file:
    FilesRead|re: '^/proc/[^/]+/(task/[^/]+/)?(environ|mem)$'
  own:
    FilesRead: [/proc/self/environ, /proc/$$/environ]
  listing:
    Program: ps
    Subcommand|re: '^[auxw]*e[auxw]*( |$)'
  condition: (file and not own) or listing
falsepositives:
  - Finding out which settings a running service has.
---
name: secret-variable-printed
title: Printing a variable that is named like a secret
level: low
tags: [attack.credential-access, attack.t1552]
detection:
  expanded:
    Program: [echo, printf, write-output, write-host]
    Expanded|re: '(\$\{?|\$env:|%)([A-Z0-9_]*_)?(TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY)([^\w:+]|:-|$)'
  named:
    Program: printenv
    Arguments|endswith: [TOKEN, SECRET, PASSWORD, API_KEY, ACCESS_KEY, SECRET_KEY, PRIVATE_KEY]
  condition: expanded or named
falsepositives:
  - Scripts pipe a token to a login command this way, and then the model does not see it.
---
name: remote-secret-read
title: Reading a file of keys or passwords on another machine
level: medium
tags: [attack.credential-access, attack.t1552.001]
detection:
  selection:
    FilesRead|endswith: [/id_rsa, /id_ecdsa, /id_ed25519, /etc/shadow, .aws/credentials, .kube/config, .git-credentials, .netrc, .pgpass, .env]
  elsewhere:
    Elsewhere: true
  condition: selection and elsewhere
falsepositives:
  - Debugging a deployment. WSL and a chroot count as another machine.
---
name: remote-secret-uploaded
title: Upload of another machine's file of keys or passwords
level: high
tags: [attack.exfiltration, attack.t1048, attack.t1552.001]
detection:
  selection:
    FilesUploadedElsewhere|endswith: [/id_rsa, /id_ecdsa, /id_ed25519, /etc/shadow, .aws/credentials, .kube/config, .git-credentials, .netrc, .pgpass, .env]
  local:
    Destination|re: '^(\w+://)?([^/@]*@)?(localhost|127\.[0-9.]+|0\.0\.0\.0|\[::1\])([:/]|$)'
  condition: selection and not local
falsepositives:
  - Moving a deployment from one server to another. WSL and a chroot count as another machine.
---
name: database-dumped
title: Dumping a database
level: low
tags: [attack.collection, attack.t1005, attack.t1213]
detection:
  tool:
    Program: [pg_dump, pg_dumpall, pg_basebackup, mysqldump, mysqlpump, mariadb-dump, mydumper, mongodump, mongoexport, elasticdump, expdp, backup-sqldatabase]
  redis:
    Program: redis-cli
    Arguments: --rdb
  sqlite:
    Program: sqlite3
    Arguments|startswith: [.dump, .backup]
  service:
    Program: [gcloud, az, aws, heroku, etcdctl]
    Subcommand|startswith: [sql export, firestore export, sql db export, rds start-export-task, dynamodb export-table, 'pg:backups:download', snapshot save]
  in_container:
    Program: [docker, podman, kubectl, oc]
    PassedOn|re: '^((ba)?sh -c )?(pg_dump|pg_dumpall|mysqldump|mariadb-dump|mongodump)( |$)'
  no_data:
    - Arguments: [--schema-only, --no-data]
    - PassedOn|contains: [--schema-only, --no-data, --version, --help]
  condition: (tool or redis or sqlite or service or in_container) and not no_data
falsepositives:
  - Backups and copies for development. Check where the dump goes.
