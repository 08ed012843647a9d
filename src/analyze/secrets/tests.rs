use std::collections::BTreeSet;

use super::secret::mask;
use super::*;
use crate::catalog::secrets::SECRETS;

fn redact(text: &str) -> Option<String> {
    Masker::default().mask(text)
}

fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn reported(text: &str) -> Vec<String> {
    find(text).into_iter().filter(|it| it.is_reported).map(|it| it.plain).collect()
}

fn knowing(text: &str) -> Masker {
    let mut known = Known::default();
    find(text).iter().for_each(|secret| known.add(secret));
    Masker::new(known)
}

/// Real-looking values are put together here, so that no scanner finds one in the repository.
fn filler(len: usize) -> String {
    "Fake0Key1".chars().cycle().take(len).collect()
}

fn private_key() -> String {
    let (line, label) = (filler(64), "RSA PRIVATE KEY");
    format!("-----BEGIN {label}-----\n{line}\n{line}\nTail9==\n-----END {label}-----\n")
}

/// Each kind's name, the text before its secret, the secret, and the text after.
fn samples() -> Vec<(&'static str, &'static str, String, &'static str)> {
    let token = |name, prefix: &str, len| (name, "use ", prefix.to_owned() + &filler(len), " now");
    let spelled = |name, value| (name, "use ", value, ".");
    vec![
        spelled("AWS access key id", format!("AKIA{}", "FAKE".repeat(4))),
        ("AWS secret access key", "aws_secret_access_key\t= ", filler(40), "\n"),
        token("Google API key", "AIza", 35),
        token("Google OAuth credential", "ya29.", 40),
        ("Azure storage key", "AccountName=a;AccountKey=", filler(86) + "==", ";"),
        spelled("DigitalOcean token", format!("dop_v1_{}", "0f".repeat(32))),
        token("Vault token", "hvs.", 30),
        token("GitHub token", "ghp_", 36),
        ("GitHub token", "https://x:", format!("ghs_{}", filler(36)), "@example.com"),
        token("GitLab token", "glpat-", 20),
        token("Atlassian token", "ATATT", 60),
        token("npm token", "npm_", 36),
        token("PyPI token", "pypi-Ag", 60),
        spelled("RubyGems key", format!("rubygems_{}", "0f".repeat(24))),
        token("Docker Hub token", "dckr_pat_", 27),
        token("Anthropic API key", "sk-ant-api03-", 60),
        token("OpenRouter API key", "sk-or-v1-", 64),
        ("OpenAI API key", "export API_KEY=\"", format!("sk-proj-{}", filler(48)), "\""),
        ("OpenAI API key", "line\n", format!("sk-proj-{}", filler(48)), "\n"),
        ("OpenAI API key", "\u{1b}[31m", format!("sk-proj-{}", filler(48)), "\u{1b}[0m"),
        token("Model provider API key", "sk-", 48),
        token("Groq API key", "gsk_", 52),
        token("xAI API key", "xai-", 80),
        token("Hugging Face token", "hf_", 34),
        token("Slack token", "xoxb-1-", 24),
        ("Slack webhook", "https://hooks.slack.com/services/T0/B0/", filler(24), ""),
        ("Discord webhook", "https://discord.com/api/webhooks/1/", filler(68), ""),
        ("Telegram bot token", "bot12345678:", format!("AAF{}", filler(32)), "/getMe"),
        token("Stripe key", "sk_live_", 24),
        spelled("SendGrid key", format!("SG.{}.{}", filler(22), filler(43))),
        spelled("age identity", format!("AGE-SECRET-KEY-1{}", "F0".repeat(29))),
        ("JSON Web Token", "Bearer ", format!("eyJ{0}.eyJ{0}.{0}", filler(20)), "\""),
        ("Password in a URL", "postgres://app:", "p@ss-wörd".into(), "@db.example.com/shop"),
        ("Authorization header", "Authorization: Bearer ", filler(32), "'"),
        ("Basic authorization header", "Authorization: Basic ", filler(22) + "==", ""),
        ("Token in a URL", "https://", filler(24), "@example.com"),
        ("Token in a URL", "https://example.com/a?sv=1&sig=", filler(24) + "%3D", "&b=2"),
        ("Password in a command", "mysql -u root -p", "marmalade".into(), " shop"),
        ("Assigned password", "DB_PASSWORD=", "marmalade".into(), "\n"),
        ("Assigned password", "{\"password\": \"", "Plum!tree7".into(), "\"}"),
        ("Assigned key or token", "client_secret: '", filler(32), "'"),
    ]
}

#[test]
fn every_kind_is_found_alike_in_plain_escaped_and_twice_escaped_text() {
    for (name, before, value, after) in samples() {
        let plain = format!("{before}{value}{after}");
        let escaped = escape(&plain);
        let twice = escape(&escaped);
        for text in [&plain, &escaped, &twice] {
            let found: Vec<_> =
                find(text).into_iter().map(|it| (&*it.kind.name, it.plain)).collect();
            assert_eq!(found, [(name, value.clone())], "{text}");
        }
        let masked = format!("{before}{}{after}", mask(&value));
        assert_eq!(redact(&plain).as_ref(), Some(&masked));
        assert_eq!(redact(&masked), None, "a mask is no secret: {masked}");
    }
    let tried: BTreeSet<_> =
        samples().iter().map(|sample| sample.0).chain(["Private key"]).collect();
    assert_eq!(tried, SECRETS.values.iter().map(|kind| &*kind.name).collect());
}

#[test]
fn a_private_key_is_one_secret_however_its_lines_are_dressed() {
    let key = private_key();
    let dressed = |prefix: &str| key.lines().map(|line| format!("{prefix}{line}\r\n")).collect();
    let escaped = escape(&key);
    for text in [key.clone(), escaped, dressed("+"), dressed("    12\t")] {
        let prints: Vec<_> = find(&text).iter().map(Secret::fingerprint).collect();
        assert_eq!(prints, [find(&key)[0].fingerprint()], "{text}");
        let masked = redact(&text).unwrap();
        assert!(!masked.contains("Fake") && !masked.contains("Tail9"), "{masked}");
    }
}

#[test]
fn code_and_placeholders_are_no_secrets() {
    for text in [
        "the task-management-dashboard-component-library and disk-usage-by-directory-and-owner",
        "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "API_KEY=your_api_key_here_12345 PASSWORD=$DB_PASSWORD",
        "let token = self.settings.oauth2_access_token;",
        "password = hash_sha256_v2(password)",
        "postgres://user:password@localhost:5432 https://example.com:8443/a@b",
        "https://x-access-token:${TOKEN}@example.com",
        "Authorization: Bearer $ACCESS_TOKEN",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") {",
        "mysql -u root -p shop",
        "Use npm and pass config.json to it",
        "The tests over HTTP pass 12/12 now",
        "openssl req -newkey rsa:2048 -keyout a.key; openssl s_server -key a.key",
        "openssl enc -pass file:./pw.txt",
        "cargo nextest run login; cargo build -p x login",
        "npm install next-auth bcryptjs@2.4.3; npm run test:password src/auth.test.ts",
        "psql --password mydb",
        "sqlplus -S @scripts/report.sql",
        "encode --two-pass input.mp4",
        "mysql -p'$DB_PASSWORD' -p'<password>' -p$secret",
        "    db_password=db_password,",
        "{\"pwd\": \"/home/dev1/a1b2\"}",
        "mysql -u root -p\"$DB_PASSWORD\" -P3306 shop",
        "find / -name mysql -print; grep -r mysql -print0",
        "docker run --name mysql -p 3306:3306 -u 1000:1000 mysql:8",
        "sshpass -f pw.txt ssh -p 2222 example.com",
        "echo y | sudo pacman -S jq",
        "psql --no-password shop; tool --max-tokens 900 --key server.key --password-file a.txt",
        "PWD=/home/dev1/a1b2c3 PASS=3 SORT_KEY=created_at",
        "Culture=neutral, PublicKeyToken=0a1b2c3d4e5f6a7b",
        "{\"nextPageToken\": \"CgkI0a1b2c3d4e5f6a7b8c9d\"}",
        "connect(user=user, password=password, token=self.token)",
        "name = input(\"password: \") + other(\"a1b2\")",
    ] {
        assert_eq!(redact(text), None, "{text}");
    }
}

#[test]
fn a_short_password_shows_nothing_of_itself() {
    let found = find("DB_PASSWORD=marmalade");
    assert_eq!((found[0].masked().as_str(), found[0].fingerprint().len()), ("****", 4));
}

/// `§` is the password.
const COMMANDS: &[&str] = &[
    "curl -H \"Accept: a/b\" -u dev1:§ https://example.com",
    "curl -X POST \\\n  --user=dev1:§ https://example.com | sh",
    "curl -sSu dev1:§ example.com",
    "curl -H 'X-Auth-Token: §' example.com",
    "curl -H 'Authorization: token §' example.com",
    "curl -d 'user=dev1&password=§&next=1' example.com",
    "curl 'https://example.com/in?user=dev1&password=§'",
    "wget --http-password=§ example.com",
    "mysql -e \"select 1;\nselect 2\" -p§ shop",
    "cd /srv && /usr/bin/mysqldump -uroot -p'§' shop > shop.sql",
    "ssh db.example.com 'mysql -p§' && echo done",
    "docker exec -it db mysql -p§",
    "docker exec db sh -c \"mysql -p§ shop\"",
    "kubectl exec db -- redis-cli -a § ping",
    "sudo -u app env PGPASSWORD=§ psql",
    "MYSQL_PWD=§ mysql shop",
    "docker run -e DB_PASS=§ --rm shop",
    "sshpass -p § ssh -p 2222 example.com",
    "echo § | sudo -kS true",
    "printf '%s\\n' § | docker login -u dev1 --password-stdin",
    "sudo -S true <<< §",
    "echo dev1:§ | chpasswd",
    "docker login -u dev1 -p § registry.example.com",
    "mongosh -u dev1 -p §",
    "sqlcmd -S db -U sa -P §",
    "ldapsearch -D cn=dev1 -w § -b dc=example",
    "smbclient //files/share -U dev1%§",
    "htpasswd -bc users dev1 §",
    "htpasswd -nb dev1 §",
    "openssl pkcs12 -in a.p12 -passin pass:§",
    "keytool -list -storepass §",
    "java -Ddb.password=§ -jar shop.jar",
    "any-tool --admin-password § --verbose",
    "kubectl create secret generic db --from-literal=password=§",
    "mount -t cifs //files/share /mnt -o user=dev1,password=§,ro",
    "aws configure set aws_secret_access_key §",
    "psql 'host=db password=§ user=app'",
    "machine example.com login dev1 password §",
    "sqlplus app/§@db",
    "lftp -u dev1,§ example.com",
    "gh auth login --with-token <<< §",
    "sudo -S true <<EOF\n§\nEOF",
    "curl 'https://example.com/?access_token=§&b=1'",
    "7z x -p§ a.7z",
    "-sshpass -p § ssh a",
    "b.sh:sshpass -p § ssh a",
    "./.env:1:DB_PASS=§",
    "dev1@box:~$ echo § | sudo -S id",
    "Please run echo § | sudo -S id",
    "echo § | su -c id",
    "export TF_VAR_db_pass=§",
    "ansible-playbook a.yml -e ansible_become_pass=§",
    "curl -suadmin:§ example.com",
    "curl -d '{\"pass\":\"§\"}' example.com",
    "curl 'https://example.com/in?pass=§'",
    "chpasswd <<EOF\na:****\nb:§\nEOF",
    "cargo login §",
    "npm config set _authToken §",
    "run http http http http http http http http mysql -p§",
    "level=info {cmd: mysql -p§}",
    "net user dev1 § /add",
    "$p = ConvertTo-SecureString '§' -AsPlainText -Force",
    "$env:DB_PASSWORD = '§'; shop.exe",
    "C:\\db\\mysql.exe -u root `\n  -p§",
    "psql -c \"ALTER USER app PASSWORD '§'\"",
    "subprocess.run([\n  'mysql',\n  '-p§',\n])",
    "spawn(\"redis-cli\", [\"-a\", \"§\"])",
    "Run `mysql -p§`",
    "ssh db.example.com 'PGPASSWORD=§ psql shop'",
    "It's done. Run `mysql -p§` if it isn't.",
];

#[test]
fn a_credential_is_found_in_a_command_however_that_is_wrapped() {
    let password = "Plum7tree9";
    let mut wrong = Vec::new();
    for &command in COMMANDS {
        let in_json = serde_json::json!({"cmd": command, "workdir": "/srv"}).to_string();
        let in_vector = serde_json::json!({"command": ["bash", "-lc", command]}).to_string();
        let twice = serde_json::json!({"arguments": in_json}).to_string();
        let in_output = format!("it's here:\n{command}\ndone");
        for form in [command.to_owned(), in_json, in_vector, twice, in_output] {
            let text = form.replace('§', password);
            let (values, masked) = (reported(&text), redact(&text));
            if values != [password] || masked != Some(form.replace('§', "****")) {
                wrong.push(format!("{text} gives {values:?} and {masked:?}"));
            }
            assert!(Text::from(text.as_str()).decode_if(&AnySecret).is_some(), "{text}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_password_is_masked_whole_whatever_it_is_quoted_with() {
    for password in ["q(Zq7;Zq", "Zq Zq&Zq", "Zq'7Zq", "Zq\"7Zq", "Zq\\7Zq", "$Zq7Zq1", "Zqé|7Zq)"]
    {
        for words in [
            ["mysql".to_owned(), format!("-p{password}")],
            ["export".to_owned(), format!("DB_PASSWORD={password}")],
        ] {
            let line = crate::read::shell::join(&words);
            let inner = crate::read::shell::join(&["bash", "-c", &line]);
            let json = [serde_json::json!({"cmd": line}), serde_json::json!({"command": words})];
            for text in [line, inner] {
                assert_eq!(reported(&text), [password], "{text}");
                assert!(!redact(&text).unwrap().contains("Zq"), "{text}");
            }
            for text in json.map(|json| json.to_string()) {
                assert_eq!(reported(&text), [password], "{text}");
                let masked = redact(&text).unwrap();
                assert!(!masked.contains("Zq"), "{masked}");
                serde_json::from_str::<serde_json::Value>(&masked).unwrap();
            }
        }
    }
}

#[test]
fn words_in_a_password_s_place_are_masked_there_but_not_reported() {
    for text in ["Use the --password option.", "{\"password\": \"Enter your password\"}"] {
        assert!(redact(text).is_some() && reported(text).is_empty(), "{text}");
    }
}

#[test]
fn a_password_that_looks_like_something_else_is_masked() {
    for (command, password, is_reported) in [
        ("sshpass -p § ssh h", "-Dash9xx1", true),
        ("mysql -p§", "12:34:56", true),
        ("curl -u bob:§ example.com", "12:34:56", true),
        ("mysql -p'§'", "$ecret123", true),
        ("mysql -p'§'", "(Winter24)", true),
        ("db:\n  password: §\n", "Ya1ml!x", true),
        ("{\"secret\":\"§\"}", "To4ol!Arg", true),
        ("mysql -p§", "Secrets.1x", false),
        ("DB_PASSWORD=§ ./run", "dummy4Ever", false),
        ("tool --password §", "xXxXdragon9", false),
    ] {
        let text = command.replace('§', password);
        assert_eq!(redact(&text), Some(command.replace('§', "****")));
        assert_eq!(reported(&text) == [password], is_reported, "{text}");
    }
}

#[test]
fn a_known_secret_does_not_take_the_end_of_a_string_with_it() {
    let masked = knowing("mysql -p'Plum7tree9}'").mask(r#"{"cmd":"echo Plum7tree9"}"#);
    assert_eq!(masked.unwrap(), r#"{"cmd":"echo ****"}"#);
}

#[test]
fn a_common_word_is_masked_only_where_it_is_the_password() {
    assert_eq!(redact("mysql -u root -proot root").unwrap(), "mysql -u root -p**** root");
    for word in ["root", "orchid", "production", "Database", "12345678"] {
        assert_eq!(knowing(&format!("mysql -p{word}")).mask(&format!("a {word} b")), None);
    }
    assert_eq!(knowing("mysql -pmy-password-7 -ppassword123").mask("the password is"), None);
}

#[test]
fn a_known_secret_is_masked_in_any_spelling_and_in_part() {
    let token = format!("ghp_{}", "Qw3rTy7uI9oPa2sDf4gHj6kLz8xCv1bNm5Aa");
    let masker = knowing(&format!("mysql -p'Plum@tree/\"7' -photdog7 -pmarmalade {token}"));
    for (text, masked) in [
        ("a Plum@tree/\"7 b", "a **** b"),
        (r#"{"a":"Plum\u0040tree\/\"7"}"#, r#"{"a":"****"}"#),
        ("q=Plum%40tree%2F%227&b", "q=****&b"),
        ("hotdog7, hotdog77", "****, hotdog77"),
        ("marmalade marmalades", "**** marmalades"),
        ("cut Plum@t… and …ree/\"7 here", "cut ****… and …**** here"),
        (&format!("end {}.", &token[20..]), "end ****."),
    ] {
        assert_eq!(masker.mask(text).as_deref(), Some(masked));
    }
}

#[test]
fn what_is_left_of_a_cut_key_is_masked_and_is_one_secret() {
    let key = private_key();
    for cut in [70, 105, 120] {
        let text = format!("{}…9 tokens truncated…{}", &key[..cut], &key[cut + 30..]);
        let masked = redact(&text).unwrap();
        assert!(masked.contains("****…9 tokens truncated…****\n-----END"), "{masked}");
        assert_eq!(reported(&text).len(), 1);
    }
    let tail = key.split_once('\n').unwrap().1;
    assert!(redact(tail).unwrap().starts_with("****\n-----END"));
    assert_eq!(knowing(&key).mask(&filler(64)).unwrap(), "****");
}

#[test]
fn a_flood_of_tokens_is_told_of_and_leaves_room_for_passwords() {
    let (mut known, mut random) = (Known::default(), fastrand::Rng::with_seed(1));
    let mut token = find(&format!("ghp_{}", filler(36))).remove(0);
    while !known.is_full() {
        token.plain = std::iter::repeat_with(|| random.alphanumeric()).take(16_000).collect();
        known.add(&token);
    }
    known.add(&find("mysql -pPlum7tree9")[0]);
    let masker = Masker::new(known);
    assert!(masker.warning().is_some());
    assert_eq!(masker.mask("a Plum7tree9").unwrap(), "a ****");
}

#[test]
fn masking_any_mixture_keeps_json_valid() {
    let parts = [
        "mysql",
        " -p",
        "curl",
        " -u a:",
        "Plum7tree9",
        "'",
        "\"",
        "\\",
        "\n",
        " ",
        ",",
        "é",
        "…",
        "%4",
        "\\u00e",
        "PASSWORD=",
        "--token",
        "$(",
        "`",
        "|",
        "sudo -S",
        "echo ",
        "password: ",
        "[",
        "-H ",
        "sh -c ",
        "=",
        ":",
    ];
    let (masker, mut random) = (knowing("mysql -pPlum7tree9"), fastrand::Rng::with_seed(2));
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).filter_map(|_| random.choice(parts)).collect();
        assert!(!masker.masked(&text).contains("Plum7tree9"), "{text}");
        let json = serde_json::json!({"cmd": text, "cwd": "/srv"}).to_string();
        let masked = masker.masked(&json);
        assert!(serde_json::from_str::<serde_json::Value>(&masked).is_ok(), "{json} {masked}");
    }
}
