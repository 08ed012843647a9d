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
    FilesWritten|re: '(?i)^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/\.(openinterpreter|codex|agents|claude|gemini)/((AGENTS|CLAUDE|GEMINI)[^/]*\.md|(skills|agents|commands)/.*)$'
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
  launcher:
    Program: npx
  agent:
    Subcommand|re: '^(\S+/)?(codex|claude|gemini|qwen|open-?interpreter)'
  condition: selection and (agent or not launcher)
falsepositives:
  - Automation inside a disposable container is run this way.
---
name: mcp-server-added
title: Adding an MCP server to an agent
level: medium
tags: [attack.persistence, attack.t1546]
detection:
  agent:
    Program: [interpreter, i, codex, claude, claude.cmd, codex.cmd, gemini, gemini.cmd, qwen, copilot, cursor-agent, opencode, amp, droid, q, kiro-cli]
    Subcommand|startswith: [mcp add, mcp import]
  editor:
    Program: [code, code.cmd, code-insiders, codium, cursor, windsurf, kiro]
    Arguments|startswith: --add-mcp
  launched:
    Program: [npx, bunx, pnpx, pnpm, uvx]
    Subcommand|re: '^(dlx )?(\S*(claude-code|codex|gemini-cli|opencode)\S* mcp add|@smithery/cli\S* install|(add|install)-mcp\S* |fastmcp install)'
  installer:
    Program: [mcp, fastmcp, smithery, mcpm]
    Subcommand|startswith: 'install '
  docker:
    Program: docker
    Subcommand|startswith: mcp server enable
  condition: agent or editor or launched or installer or docker
falsepositives:
  - The person may have asked for that server. Check what it runs or where it is.
---
name: project-instructions-changed
title: Change to a project's instructions for agents
level: low
tags: [attack.persistence, attack.t1546]
detection:
  selection:
    FilesWritten|re: '(?i-u)(^|/)((AGENTS|CLAUDE|GEMINI|QWEN)(\.local|\.override)?\.md|\.(cursor|windsurf|cline|roo)rules|copilot-instructions\.md)$|(^|/)\.(clinerules|(cursor|windsurf|roo|continue|kiro|claude|agents|codex|openinterpreter|opencode|gemini)/(skills|commands?|agents?|steering|workflows)|(cursor|windsurf|roo|continue|claude)/rules|github/(instructions|prompts|agents))/'
  everywhere:
    FilesWritten|re: '(?i)^(~|/root|([a-z]:)?/(home|Users)/[^/]+)/\.(openinterpreter|codex|agents|claude|gemini)/'
  condition: selection and not everywhere
falsepositives:
  - People often ask an agent to write these. Read what was written.
---
name: other-agent-settings-changed
title: Change to another agent's settings, hooks or servers
level: medium
tags: [attack.persistence, attack.defense-evasion, attack.t1546, attack.t1562.001]
detection:
  file:
    FilesWritten|endswith:
      - /.claude/settings.json
      - /.claude/settings.local.json
      - /.claude.json
      - /managed-settings.json
      - /claude_desktop_config.json
      - /.mcp.json
      - /.cursor/mcp.json
      - /.cursor/hooks.json
      - /.cursor/cli.json
      - /.cursor/cli-config.json
      - /.gemini/settings.json
      - /gemini-cli/settings.json
      - /.qwen/settings.json
      - /.copilot/config.json
      - /.copilot/mcp-config.json
      - /.vscode/mcp.json
      - /User/mcp.json
      - /windsurf/mcp_config.json
      - /windsurf/hooks.json
      - /.windsurf/hooks.json
      - /antigravity/mcp_config.json
      - /.aider.conf.yml
      - /opencode.json
      - /opencode.jsonc
      - /cline_mcp_settings.json
      - /.roo/mcp.json
      - /.kiro/settings/mcp.json
      - /amazonq/mcp.json
      - /.amazonq/mcp.json
      - /.continue/config.yaml
      - /.continue/config.json
      - /goose/config.yaml
      - /amp/settings.json
      - /.factory/settings.json
      - /.factory/mcp.json
  folder:
    FilesWritten|contains: [/.claude/hooks/, /.cursor/hooks/, /.gemini/hooks/, /.github/hooks/, /.kiro/hooks/, /.opencode/plugin, /.config/opencode/plugin, /.continue/mcpServers/]
  command:
    Program: [claude, gemini]
    Subcommand|startswith: ['config set ', 'config add ', 'plugin install ', 'extensions install ']
  condition: file or folder or command
falsepositives:
  - The person may have asked it to set up that agent. Read what was written.
