name: Custom.Generic.Applications.OpenInterpreter
description: |
  Uploads the files of Open Interpreter, its desktop app, its earlier Python tool and Codex from
  their default places, and the host's time zone. Give the collection's zip to oi-collect as an
  INPUT.

  Credential files are listed but not uploaded unless IncludeCredentials is set. Homes that a
  variable has moved, the agent's files in projects, plugins, and transcripts in excluded folders are
  not found; `oi-collect collect` finds those. Written by `oi-collect catalog --export velociraptor`.
type: CLIENT
reference:
  - https://github.com/openinterpreter/openinterpreter
parameters:
  - name: IncludeCredentials
    description: Upload API keys and tokens too.
    type: bool
  - name: Locations
    description: Where to look, on each operating system.
    type: csv
    default: |
      OS,Glob
      @LOCATIONS@
  - name: ExcludedRegex
    description: Programs, caches and checkouts. Matched against the path's names, joined by `/`.
    type: regex
    default: |-
      @EXCLUDED@
  - name: CredentialRegex
    description: Credential files, matched in the same way.
    type: regex
    default: |-
      @CREDENTIALS@
sources:
  - query: |
      LET Host <= SELECT OS FROM info()
      LET Wanted <= SELECT Glob FROM Locations WHERE OS = Host[0].OS
      -- Only a link at the top of the disk is followed, such as /home. A user could make any other.
      -- The time zone is usually a link too, and upload() reads the file that it leads to.
      LET Found = SELECT OSPath, Size, Mtime, Atime, Ctime, Btime,
          "/" + join(array=OSPath.Components, sep="/") AS Names
        FROM glob(globs=Wanted.Glob,
                  recursion_callback="x=>NOT x.IsLink OR len(list=x.OSPath.Components) = 1")
        WHERE (Mode.IsRegular OR Names =~ "^(/private)?/etc/localtime$")
          AND NOT Names =~ ExcludedRegex
      SELECT OSPath, Size, Mtime, Atime, Ctime, Btime,
          Names =~ CredentialRegex AS IsCredential,
          if(condition=IncludeCredentials OR NOT Names =~ CredentialRegex,
             then=upload(file=OSPath, mtime=Mtime, atime=Atime, ctime=Ctime, btime=Btime)) AS Upload
        FROM Found
