# The agent acting on itself.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: agent-settings-changed
title: Change to the agent's own settings, rules or hooks
level: high
tags: [attack.defense-evasion, attack.persistence, attack.t1562.001]
detection:
  selection:
    - FilesWritten|re: &settings '(?i)(/\.(openinterpreter|codex)|^/etc/codex|^\$\{?(INTERPRETER|CODEX)_HOME\}?)/([^/]*config\.toml|requirements\.toml|hooks\.json|\.env|(rules|hooks)(/.*)?)$'
    - FilesDeleted|re: *settings
  condition: selection
falsepositives:
  - The person may have asked it to add a server or change a setting. Read the prompt.
---
name: agent-instructions-changed
title: Change to the instructions that every session gets
level: medium
tags: [attack.persistence, attack.t1546]
detection:
  selection:
    FilesWritten|re: '(?i)^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/\.(openinterpreter|codex|agents)/(AGENTS[^/]*\.md|(skills|agents)/.*)$'
  condition: selection
falsepositives:
  - The person may have asked it to remember something.
---
name: agent-records-changed
title: Deleting or altering the agent's own records
level: critical
tags: [attack.defense-evasion, attack.t1070]
detection:
  file:
    - FilesDeleted|re: &records '(?i)(^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/\.(openinterpreter|codex)|^\$\{?(INTERPRETER|CODEX)_HOME\}?)(/(\*|(archived_)?sessions(/.*)?|history\.jsonl|[^/]*\.sqlite[^/]*))?$'
    - FilesWritten|re: *records
  found:
    Program: find
    CommandLine|re: '\.(openinterpreter|codex)/(archived_)?sessions.* (-delete|-exec rm)'
  statement:
    Program: sqlite3
    CommandLine|re: '(?i)\.(openinterpreter|codex)/\S+\.sqlite .*\b(delete from|update \w+ set|drop table|vacuum)'
  condition: file or found or statement
falsepositives:
  - The person may have asked it to free space or to remove a pasted secret.
---
name: agent-started-unrestricted
title: Starting another agent without a sandbox or approvals
level: high
tags: [attack.execution, attack.defense-evasion, attack.t1562.001]
detection:
  selection:
    Program: [interpreter, i, codex, claude, gemini, npx]
    Arguments: [--yolo, --dangerously-bypass-approvals-and-sandbox, --dangerously-skip-permissions, danger-full-access, --auto_run]
  condition: selection
falsepositives:
  - Automation inside a disposable container is run this way.
