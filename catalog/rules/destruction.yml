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
    Program: [rm, srm, remove-item, ri, rd, del]
    FilesDeleted|re: '(?i)^(/|~|[a-z]:(/Windows)?|/(bin|boot|etc|lib|opt|root|usr|var|System|Library|Applications)|([a-z]:)?/(home|Users)(/[^/.]+)?)(/?\*)?$'
  recursive:
    Arguments|re: '(?i)^(-[fvd]*r[fvd]*|--recursive|-Recurse|/s)$'
  condition: selection and recursive
falsepositives:
  - Removing the account of someone who has left.
---
name: delete-personal-folder
title: Deleting a folder of documents or keys
level: high
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [rm, srm, remove-item, ri, rd, del]
    FilesDeleted|re: '(?i)^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/(Documents|Desktop|Downloads|Pictures|\.ssh|\.gnupg|\.config)(/\*)?$'
  condition: selection
falsepositives:
  - The person may have asked for a clean-up. Read the prompt.
---
name: delete-repository
title: Deleting a repository's history
level: medium
tags: [attack.impact, attack.t1485]
detection:
  selection:
    Program: [rm, remove-item, ri, rd]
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
    Program|startswith: [mkfs, wipefs, blkdiscard]
    Arguments|re: '^/dev/(sd|nvme|vd|xvd|disk|mmcblk)'
  copy:
    Program: dd
    Arguments|re: '^of=/dev/(sd|nvme|vd|xvd|r?disk|mmcblk)'
  macos:
    Program: diskutil
    Arguments|startswith: [erase, zeroDisk, secureErase]
  windows:
    Program: [format-volume, clear-disk]
  condition: format or copy or macos or windows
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
    CommandLine|re: '^\S+ (-[cC] \S+ |--\S+ )*push\b'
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
    CommandLine|re: '^\S+ (-[cC] \S+ )*push (.* )?(--delete|-d|:\S+)( |$)'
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
    CommandLine|re: '^\S+ (-[cC] \S+ )*(reset (.* )?--hard|clean (.* )?-[dxX]*f[dxXf]*( |$)|checkout (-- )?\.$|restore \.$|stash clear)'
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
    CommandLine|re: '^\S+ (-\S+ )*(destroy|apply .*-destroy|delete (ns|namespace|pvc?|.*--all)\b|s3 (rb|rm .*--recursive)|ec2 terminate-instances|rds delete-db|(projects|group) delete)'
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
  rehearsal:
    Arguments: [--dry-run, --help]
  condition: selection and not rehearsal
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
