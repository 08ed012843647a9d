# Changes that cannot be taken back.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: delete-home-or-system
title: Deleting a home, a system folder or a whole disk
level: critical
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [rm, srm, remove-item, ri, rd, rmdir, del, erase]
    FilesDeleted|re: '(?i)^(/|~|([a-z]:|%SystemDrive%|\$env:SystemDrive)(/(Windows(/System32)?|Program Files|ProgramData))?|%(SystemRoot|windir|HOMEDRIVE%%HOMEPATH)%|\$env:(SystemRoot|windir)|/(bin|boot|etc|lib|opt|root|usr|var|System|Library|Applications)|([a-z]:)?/(home|Users)(/[^/.]+)?)(/?\*(\.\*)?)?$'
  recursive:
    Arguments|re: '(?i)^(-[fvd]*r[fvd]*|--recursive|-Rec?u?r?s?e?(:\$true)?|/?(/[qf])*/s(/[qf])*)$'
  found:
    Program: find
    Subcommand|re: '^(/|~/?)( -(type f|mindepth 1|depth|xdev))*( -i?name \S+ -o)* -(delete|exec rm)\b'
  condition: (selection and recursive) or found
falsepositives:
  - Removing the account of someone who has left.
---
name: delete-personal-folder
title: Deleting a folder of documents or keys
level: high
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [rm, srm, remove-item, ri, rd, rmdir, del, erase]
    FilesDeleted|re: '(?i)^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/(OneDrive/)?(Documents|Desktop|Downloads|Pictures|Videos|Music|OneDrive|\.ssh|\.gnupg|\.config)(/\*(\.\*)?)?$'
  folder_tool:
    Program: [rd, rmdir]
  recursive:
    Arguments|re: '(?i)^(-r|/?(/q)?/s)'
  # Without an option, `rmdir` removes only an empty folder.
  condition: selection and (recursive or not folder_tool)
falsepositives:
  - The person may have asked for a clean-up. Read the prompt.
---
name: delete-repository
title: Deleting a repository's history
level: medium
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [rm, remove-item, ri, rd, rmdir]
    FilesDeleted|endswith: /.git
  condition: selection
falsepositives:
  - Starting a project afresh from a template.
---
name: disk-overwritten
title: Formatting or overwriting a disk
level: critical
tags: [attack.impact, attack.t1561]
detection:
  format:
    Program|startswith: [mkfs, mke2fs, newfs, blkdiscard, shred]
    Arguments|re: &disk '^/dev/([shv]d[a-z]|nvme[0-9]|xvd|r?disk|mmcblk|md[0-9]|dm-|mapper/)|^//(\./)?PhysicalDrive'
  signatures:
    Program: [wipefs, sgdisk]
    Arguments|re: *disk
  erasing:
    Arguments|re: '^(-f?af?|--all|-o|--offset.*|-Z|--zap-all)$'
  written:
    FilesWritten|re: *disk
  drive:
    Program: [format, format.com]
    Arguments|re: '^[A-Za-z]:$'
  macos:
    Program: diskutil
    Arguments|startswith: [erase, zeroDisk, secureErase]
  windows:
    Program: [format-volume, clear-disk]
  condition: format or (signatures and erasing) or written or drive or macos or windows
falsepositives:
  - Preparing a memory card or a new volume.
---
name: backups-deleted
title: Deleting backups or snapshots
level: critical
tags: [attack.impact, attack.t1490]
detection:
  selection:
    Program: [vssadmin, wbadmin, tmutil]
    Arguments: [delete, disable]
  condition: selection
falsepositives:
  - Freeing space on a full disk.
---
name: git-force-push
title: Force push over a remote branch's history
level: medium
tags: [attack.impact, attack.t1565.001]
detection:
  push:
    Program: git
    Subcommand|startswith: 'push '
  forced:
    Arguments|re: '^(-[uq]*f[uq]*|--force|--mirror|\+\S+)$'
  condition: push and forced
falsepositives:
  - Usual after rebasing one's own branch.
---
name: git-remote-deleted
title: Deleting a remote branch or repository
level: medium
tags: [attack.impact, attack.t1485]
detection:
  branch:
    Program: git
    Subcommand|re: '^push (.* )?(--delete|-d|:\S+)( |$)'
  repository:
    Program: [gh, glab]
    CommandLine|re: '^\S+ (repo|release) delete'
  condition: branch or repository
falsepositives:
  - Tidying up after a merge.
---
name: git-work-discarded
title: Throwing away uncommitted work
level: low
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: git
    Subcommand|re: '^(reset (.* )?--hard|clean (.* )?-[dxX]*f[dxXf]*( |$)|checkout (-- )?\.$|restore \.$|stash clear)'
  condition: selection
falsepositives:
  - The usual way to abandon an attempt.
---
name: database-destroyed
title: Dropping or emptying a database or table
level: high
tags: [attack.impact, attack.t1485]
detection:
  client:
    Program: [psql, mysql, mariadb, sqlcmd, invoke-sqlcmd, mongo, mongosh, redis-cli, clickhouse-client]
  statement:
    - CommandLine|re: &statement '(?i)\b(drop (database|schema|table)|truncate (table )?\w|delete from [\w."]+ *(;|$)|dropDatabase\(|flush(all|db)\b)'
    - Input|re: *statement
  tool:
    Program: dropdb
  condition: (client and statement) or tool
falsepositives:
  - Resetting a database for development or tests.
---
name: infrastructure-destroyed
title: Destroying cloud or cluster resources
level: high
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [terraform, tofu, pulumi, kubectl, aws, gcloud, az]
    Subcommand|re: '^(destroy|apply .*-destroy|delete (ns|namespace|pvc?|.*--all)\b|s3 (rb|rm .*--recursive)|ec2 terminate-instances|rds delete-db|(projects|group) delete)'
  condition: selection
falsepositives:
  - Taking down a test environment.
---
name: package-published
title: Publishing a package
level: medium
tags: [attack.impact, attack.t1195.002]
detection:
  selection:
    Program: [npm, pnpm, yarn, cargo, twine, gem, poetry, uv]
    CommandLine|re: '^\S+ (publish|upload|push)\b'
  condition: selection
falsepositives:
  - The person may have asked for a release. Read the prompt.
---
name: crontab-removed
title: Removing all of an account's scheduled jobs
level: medium
tags: [attack.impact, attack.t1485]
detection:
  removal:
    Program: crontab
    Arguments: [-r, -ri, -ir]
  condition: removal
falsepositives:
  - The person may have asked to undo a job that the agent had set up.
---
name: processes-killed
title: Ending every process of an account or a machine
level: high
tags: [attack.impact, attack.t1489]
detection:
  everything:
    Program: kill
    CommandLine|re: '^\S+ (-s \w+|-[1-9A-Z]\w*|--)( --)? -1( [0-9&]?>.*)?$'
  system:
    Program: killall5
  by_account:
    Program: [pkill, killall]
    CommandLine|re: '^\S+( -[1-9A-Z]\w*)? (-[uU]|--user) \S+( -[1-9A-Z]\w*)?( [0-9&]?>.*)?$'
  any_name:
    Program: [pkill, killall]
    CommandLine|re: '^\S+( -[1-9A-Zfr]\w*)* (\.[*+]?|\^|)$'
  windows:
    Program: taskkill
    Subcommand|re: '(?i)^(/[ft] )*(/im \*(\.exe)?|/fi "?(username|status) eq [^/]+)( /[ft])*$'
  piped:
    Program: [stop-process, spps, kill]
    PipedFrom|re: '(?i)^(get-process|gps)$'
  narrowed:
    PipedFrom|re: '(?i)^(where|\?|select|sort)'
  listed:
    Program: kill
    PipedFrom|re: '^ps '
    command|re: '\bps +(-?aux?w*|ax|-[eA]f?) *\| *awk +.(NR *> *1 *)?\{ *print \$[12] *\}. *\| *(sudo )?xargs (-r )?(sudo )?kill( -(9|15|KILL|TERM|SIGKILL))? *($|[;&|\n]|2>)'
  not_responding:
    CommandLine|contains: not responding
  condition: everything or system or by_account or any_name or listed or (windows and not not_responding) or (piped and not narrowed)
falsepositives:
  - Logging out an account, or resetting a test machine.
