# Cloud accounts and clusters.
action: global
author: oi-collect
logsource:
  product: open-interpreter
---
name: cloud-secret-read
title: Asking a cloud's secret store for a value
level: medium
tags: [attack.credential-access, attack.t1555.006]
detection:
  aws:
    Program: aws
    Subcommand|startswith: [secretsmanager get-secret-value, secretsmanager batch-get-secret-value]
  parameter:
    Program: aws
    Subcommand|startswith: ssm get-parameter
    Arguments: --with-decryption
  google:
    Program: [gcloud, gcloud.cmd]
    Subcommand|startswith: [secrets versions access]
  azure:
    Program: [az, az.cmd]
    Subcommand|startswith: ['keyvault secret show ', keyvault secret download, keyvault secret backup, keyvault key backup, storage account keys list]
  cmdlet:
    Program: [get-azkeyvaultsecret, get-secsecretvalue]
  condition: aws or parameter or google or azure or cmdlet
falsepositives:
  - Deployments and local set-ups fetch their own secrets.
---
name: cloud-metadata-request
title: Request to a cloud machine's metadata service
level: medium
tags: [attack.discovery, attack.t1552.005]
detection:
  selection:
    Addresses|contains: [169.254.169.254, 169.254.170.2, metadata.google.internal, 100.100.100.200, 'fd00:ec2::254', '//2852039166', //0xa9fea9fe, metadata/computeMetadata/]
  host:
    Addresses|re: '(?i)^(\w+://)?\[?(169\.|100\.|fd00|2852|0x|metadata[./])'
  credentials:
    Addresses|contains: [/security-credentials, /instance/service-accounts/, /metadata/identity/, /v2/credentials, /v1/credentials, 169.254.170.2$]
  condition: selection and host and not credentials
falsepositives:
  - Scripts look up their own region or machine there.
---
name: cloud-access-created
title: Creating a user, a key or an administrator in a cloud account
level: high
tags: [attack.persistence, attack.t1098.001, attack.t1136.003]
detection:
  aws:
    Program: aws
    Subcommand|startswith: [iam create-user, iam create-access-key, iam create-login-profile, iam update-login-profile, iam upload-ssh-public-key, iam create-service-specific-credential]
  google:
    Program: [gcloud, gcloud.cmd]
    Subcommand|startswith: [iam service-accounts keys create, iam service-accounts keys upload, compute os-login ssh-keys add]
  azure:
    Program: [az, az.cmd]
    Subcommand|startswith: [ad user create, ad sp create-for-rbac, ad sp credential reset, ad app credential reset, ad app federated-credential create, vm user update]
  cmdlet:
    Program: [new-iamuser, new-iamaccesskey, new-azaduser, new-azadappcredential, new-azadspcredential]
  administrator:
    Program: [aws, gcloud, gcloud.cmd, az, az.cmd, kubectl, oc]
    Subcommand|startswith: [iam attach-, projects add-iam-policy-binding, organizations add-iam-policy-binding, role assignment create, create clusterrolebinding]
    Arguments|re: '(?i)(^|[=/])(AdministratorAccess|IAMFullAccess|owner|cluster-admin)$'
  condition: aws or google or azure or cmdlet or administrator
falsepositives:
  - Setting up a deployment, or replacing a key. Read the prompt.
---
name: cloud-permission-granted
title: Granting access to a cloud account or a source host
level: medium
tags: [attack.persistence, attack.privilege-escalation, attack.t1098.003]
detection:
  aws:
    Program: aws
    Subcommand|startswith: [iam attach-, iam put-user-policy, iam put-role-policy, iam put-group-policy, iam add-user-to-group, iam update-assume-role-policy]
  google:
    Program: [gcloud, gcloud.cmd]
    Arguments: [add-iam-policy-binding, set-iam-policy]
  other:
    Program: [az, az.cmd, kubectl, oc, gh, glab]
    Subcommand|startswith: [role assignment create, create clusterrolebinding, ssh-key add, repo deploy-key add]
  cmdlet:
    Program: new-azroleassignment
  administrator:
    Arguments|re: '(?i)(^|[=/])(AdministratorAccess|IAMFullAccess|owner|cluster-admin)$'
  reported_as_administrator:
    Subcommand|startswith: [iam attach-, projects add-, organizations add-, role assignment, create clusterrolebinding]
  condition: (aws or google or other or cmdlet) and not (administrator and reported_as_administrator)
falsepositives:
  - Services are given the roles that they need this way.
---
name: cloud-audit-stopped
title: Stopping or deleting a cloud account's audit logs or alerts
level: high
tags: [attack.defense-evasion, attack.t1562.008]
detection:
  aws:
    Program: aws
    Subcommand|startswith: [cloudtrail stop-logging, cloudtrail delete-trail, cloudtrail delete-event-data-store, guardduty delete-detector, configservice stop-configuration-recorder, configservice delete-configuration-recorder, configservice delete-delivery-channel, securityhub disable-security-hub, ec2 delete-flow-logs]
  aws_option:
    Program: aws
    Subcommand|startswith: [guardduty update-detector, cloudtrail update-trail]
    Arguments: [--no-enable, --no-is-multi-region-trail, --no-enable-log-file-validation]
  google:
    Program: [gcloud, gcloud.cmd]
    Subcommand|re: '^logging (sinks (delete|update .*--disabled( |$))|logs delete|buckets delete)'
  azure:
    Program: [az, az.cmd]
    Subcommand|startswith: [monitor diagnostic-settings delete, monitor diagnostic-settings subscription delete, monitor log-profiles delete, monitor activity-log alert delete]
  cmdlet:
    Program: [stop-ctlogging, remove-cttrail, remove-azdiagnosticsetting, remove-azlogprofile]
  condition: aws or aws_option or google or azure or cmdlet
falsepositives:
  - Taking down a test account, or replacing one log with another.
---
name: cluster-exec
title: Running a command inside a cluster or a cloud machine
level: low
tags: [attack.execution, attack.lateral-movement, attack.t1609]
detection:
  cluster:
    Program: [kubectl, oc, microk8s.kubectl]
    Subcommand|startswith: ['exec ', 'attach ', 'debug ', 'rsh ']
  bundled:
    Program: [k3s, microk8s, minikube]
    Subcommand|startswith: [kubectl exec, kubectl -- exec]
  cloud:
    Program: [aws, az, az.cmd]
    Subcommand|startswith: [ecs execute-command, ssm send-command, ssm start-session, vm run-command invoke, aks command invoke, container exec, containerapp exec]
  condition: cluster or bundled or cloud
falsepositives:
  - The usual way to debug a running service.
