"""Secrets as they turn up in traces, and ordinary text that looks like them. All are made up.

Each secret stands between « and ». `{a40}` becomes 40 random letters and digits; `h` is hex, `u`
upper case, `d` digits, `b` base64 and `w` its URL-safe form.
"""

import random
import re
import string
from typing import NamedTuple

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALNUM,
    "h": "0123456789abcdef",
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
    "b": f"{_ALNUM}+/",
    "w": f"{_ALNUM}_-",
}


class Sample(NamedTuple):
    text: str
    secrets: list[str]


def samples(lines: str, seed: int = 0) -> list[Sample]:
    """One for each line. `⏎` is a line break within one."""
    draw = random.Random(seed).choices
    filled = re.sub(
        r"\{([ahudbw])(\d+)\}", lambda m: "".join(draw(_ALPHABETS[m[1]], k=int(m[2]))), lines
    )
    texts = (line.replace("⏎", "\n") for line in filled.strip().splitlines())
    return [Sample(re.sub("[«»]", "", text), re.findall("«([^»]*)»", text)) for text in texts]


# The rules were made to catch these, and the tests hold that they do.
SECRETS = r"""
My key is «sk-proj-{w120}».
키는«sk-{a48}»입니다
x-api-key: «sk-ant-api03-{w93}AA»
DeepSeek gave me «sk-{h32}»
«sk-or-v1-{h64}»
«sk-lf-{h8}-{h4}-{h4}-{h4}-{h12}»
Use «gsk_{a52}» for Groq, «xai-{a80}» for Grok and «pplx-{a48}» for search.
«nvapi-{w64}»
«tvly-dev-{a32}»
«lsv2_pt_{h32}_{h10}»
login(«hf_{a34}»)
«r8_{a37}»
«pcsk_{a6}_{a63}»
https://generativelanguage.googleapis.com/v1/models?key=«AIza{w35}»&alt=sse
«ya29.{w120}»
«GOCSPX-{w28}»
«pentad_{w43}»
«confident_us_{b43}=»
git clone https://«ghp_{a36}»@github.com/acme/app
«github_pat_{a22}_{a59}»
«glpat-{w20}»
«xoxb-{d12}-{d13}-{a24}»
https://hooks.slack.com/services/«T{u10}/B{u10}/{a24}»
https://discord.com/api/webhooks/«{d19}/{w68}»
https://api.telegram.org/bot«{d10}:AA{w33}/getMe»
«sk_live_{a24}» and «whsec_{a32}»
«SG.{w22}.{w43}»
«npm_{a36}»
«pypi-AgEIcHlwaS5vcmc{w70}»
«shpat_{h32}»
«dapi{h32}»
«hvs.{w90}»
aws_access_key_id = «AKIA{u16}»⏎aws_secret_access_key = «w{b39}»
The Azure key is «{a52}JQQJ99AL{a16}A{a7}».
DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=«A{b85}==»;EndpointSuffix=core.windows.net
https://acme.blob.core.windows.net/a.pdf?sv=2022-11-02&sig=«{a43}%3D»
https://acme.s3.amazonaws.com/a.pdf?X-Amz-Expires=60&X-Amz-Signature=«{h64}»
The session is «eyJ{w33}.eyJ{w90}.{w43}».
«-----BEGIN RSA PRIVATE KEY-----⏎{b64}⏎{b64}⏎{b20}==⏎-----END RSA PRIVATE KEY-----» is the key.
«-----BEGIN OPENSSH PRIVATE KEY-----⏎{b70}⏎{b31}»⏎⏎The output was cut off here.
{"key": "«-----BEGIN PRIVATE KEY-----\n{b64}\n{b12}\n-----END PRIVATE KEY-----»\n"}
Authorization: Bearer «{a40}»
-H 'authorization: Basic «YWRtaW46aHVudGVyMg==»'
Authorization: «{h40}»
Cookie: session=«{h22}»; theme=dark; csrftoken=«{a32}»
Set-Cookie: JSESSIONID=«{u32}»; Path=/; HttpOnly
{"headers": {"cookie": "sid=«s%3A{a24}»; lang=ko"}}
redis://:«s3cretpass9»@cache:6379
postgresql://app:«hunter»@db/x
mongodb+srv://root:«p@ss:w0rd»@cluster0.example.net/shop
Server=db;User Id=sa;Password=«tiger»;Encrypt=true
jdbc:mysql://db/shop?user=app&password=«tiger»&ssl=true
host=db user=app password=«tiger» dbname=shop
curl -s -u admin:«tiger» http://127.0.0.1/
mysql -u root -p«tiger2024» shop
docker login --password «Tr0ub4dor&3» --username kim
DB_PASS=«hunter2024»
export PGPASSWORD=«tiger»
MYSQL_PWD='«open sesame»'
AZURE_OPENAI_KEY=«{h32}».
JWT_SECRET=«changeme»
SLACK_TOKEN=«{a24}»
os.environ["COHERE_API_KEY"] = "«{a40}»"
client = Mistral(api_key="«{a32}»")
{"api_key": "«open sesame»", "max_tokens": 50}
{\"apiKey\": \"«open sesame»\"}
{'password': '«hunter»'}
{"user":"kim","password":"«abc»"}
{"password": "«pa\"ss\\word»"}
{"\ube44\ubc00\ubc88\ud638": "«tiger»"}
{"token":"«abcd1234efgh5678ijkl»"}
{"client_secret": "«{w32}»"}
auth: { user: 'kim', pass: '«hunter2024»' }
db:⏎  user: app⏎  password: «tiger»⏎  port: 5432
<password>«tiger»</password>
spring.datasource.password=«hunter2024»
SELECT * FROM u WHERE password = '«wrong»'
**Password:** «hunter2025».
- **API key**: `«{a24}»`
The wifi password is «Guest#2024».
I changed my password to «Winter2025!»
ID: kim / PW: «qwer1234!»
비밀번호: «hunter2026».
비밀번호는 «qwer1234»입니다.
임시 비번 : «a1b2c3d4»
API 키: «{h32}»
https://apis.data.go.kr/list?serviceKey=«{a40}%2B{a20}%3D%3D»&pageNo=1
Passphrase: «Maple-River-92»
PIN: «4821», CVV: «737»
My card is «4111 1111 1111 1111», expiring 12/27.
Charge «5555555555554444» please.
카드번호는«9410-1234-5678-9010»입니다
Amex «3782 822463 10005»
주민등록번호 «900101-1234567»
제 번호는 «021231-4123456»이고요
주민번호 «9001011234567»
My SSN is «078-05-1120».
social security number: «219099999»
Traceback: openai.AuthenticationError: invalid key «sk-svcacct-{w100}» for org acme
llm = ChatAnthropic(anthropic_api_key='«sk-ant-api03-{w95}»')
TOGETHER_API_KEY=«{h64}»
FIREWORKS_API_KEY: «fw_{a24}»
ElevenLabs: xi-api-key: «sk_{h48}»
DD-API-KEY: «{h32}»
Ocp-Apim-Subscription-Key: «{h32}»
X-Naver-Client-Secret: «{a10}»
Authorization: KakaoAK «{h32}»
Authorization: Token «{h40}»
amqp://guest:«Rabb1t!mq»@broker:5672/
https://kim:«{a20}»@git.example.com/acme/app.git
ftp://backup:«b%40ckup»@10.0.0.5
sshpass -p '«Passw0rd!»' ssh deploy@host
ALTER USER app WITH PASSWORD '«n3wSecret»';
CREATE USER 'app'@'%' IDENTIFIED BY '«n3wSecret»';
redis-cli -a «{a16}» ping
requests.get(url, auth=("admin", "«Adm1n#2025»"))
    environment:⏎      - POSTGRES_PASSWORD=«postgres123»
SECRET_KEY = '«django-insecure-{a50}»'
const stripeSecretKey = "«rk_live_{a40}»";
"refresh_token": "«1//0{w60}»"
//registry.example.org/:_authToken=«{h8}-{h4}-{h4}-{h4}-{h12}»
client-key-data: «LS0tLS1CRUdJTi{a120}»
machine api.example.com login kim password «{a14}»
| Password | «Blue$ky42» |
Username: jlee⏎Password: «Summer2025»
Your temporary password is: «Xk7-pQ2-zz9»
my pw is «dragon1987» btw
Sure, the password for the guest network is «sunflower88».
아이디 kim123 비밀번호 «kim!2345» 로 로그인이 안돼요
제 비번은 «love1004!»인데요
패스워드: «Abcd1234@»
공동현관 비밀번호는 «7391»이에요
액세스 토큰: «{a43}»
card: «4012-8888-8888-1881» exp 04/29
{"card_number": "«6011111111111117»", "amount": 1200}
결제 카드 «5105 1051 0510 5100»으로 해주세요
외국인등록번호는 «850615-5123456»입니다.
Patient DOB 1961-04-02, SSN «457-55-5462», admitted Monday.
{"ssn": "«457555462»"}
"""

ORDINARY = r"""
sk-hynix-earnings-2025
sk-hynix-revenue-2024-q1
sk-telecom-internationalization-2024
sk-blue-widget-large-0001
risk-adjusted-return-on-capital
task-0123456789abcdef0123456789
hf_hub_download_with_progress_bar
npm_config_registry_override_value
Prior authorization: 2026-03-14
{"prior_authorization": "denied", "authorization": "approved by the insurer"}
The secret: 1000 hours
The secret: 3 eggs. Her secret is omega-3.
{"secret": "apple", "pass": "true", "first_pass": "draft"}
It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----. Hide it.
-----BEGIN RSA PRIVATE KEY-----⏎This header marks an RSA key, and the rest of this text stays.
Your password: required.
Password: 8-20 characters
Your password is 12 characters long, and the password is case-sensitive.
The password is SHA256-hashed. The password was changed on 2025-01-02.
{"password": "Password must have at least 8 characters."}
password: ********
password = getpass()
connect(user=user, password=password)
password: str
api_key = os.environ["OPENAI_API_KEY"]
api_key=settings.openai_api_key
OPENAI_API_KEY=your-api-key
export API_KEY=${API_KEY}
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
Authorization: Bearer <token>
postgresql://user:password@localhost/db
The bearer of-the-national-standard-flag marched.
Basic understanding/knowledge/skills
max_tokens=4096
{"next_page_token": "{a40}", "cache_key": "{h32}", "key": "{h32}"}
PWD=/home/kim
Boarding pass: 12A. Season pass: 2024-25. Second pass: 3.5ms.
Cookie: chocolate chip, 2 cups of flour
http://127.0.0.1:8000/a@b
C:\users\nina
비밀번호는 8자 이상이어야 합니다. 비밀번호를 2024년에 바꿨습니다.
비밀번호: 영문과 숫자 조합
call_{a24} chatcmpl-{a29} toolu_01{a22}
Order number 4111111111111111 has shipped.
주문번호: 4111111111111111
{"userId": "4111111111111111", "score": 0.4111111111111111}
1234 5678 9012 3456 and 4111 1111 1111 1112
2021 2022 2023 2024
1767225600000000000
ISBN 978-89-01-12345-6, and part no. 123-45-6789
법인등록번호 110111-1234567
Call 010-1234-5678 or (415) 555-2671, or write to kim@example.com.
The key: practice 30 minutes a day.
Secret: Season 2 premieres on 2026-05-01.
Authorization: Public Law 107-243
Token: USDT, price 1.0002
"total_tokens": 1234567890123456, "token": "the"
Forgot password: https://example.com/reset/step1
Password policy: 12+ characters, rotated every 90 days
Error: password authentication failed for user "app"
if password == confirm_password: save(user)
password = hashlib.sha256(raw.encode()).hexdigest()
<input type="password" name="password" id="pw1">
Set your API key: Settings > Developers > Keys
An access token is short-lived; a refresh token is long-lived.
The private key is 2048 bits, and the API key is v2-only.
API key: free for 1000 requests a month
pass: 45/50, fail: 5/50
{"pass": false, "score": 0.25, "reason": "missing"}
SK-II Facial Treatment Essence, sk-ii-facial-treatment-essence-230ml
xai-grok-4-fast-reasoning-2025-09
commit {h40} and sha256:{h64}
trace_id={h32} span_id={h16}
Tracking: 9400 1000 0000 0000 0000 00
The population was 5,123,456,789,012,345 ants.
사업자등록번호 123-45-67890, 계좌 110-123-456789
비밀번호를 5회 틀리면 계정이 잠깁니다.
비밀번호는 영문, 숫자, 특수문자를 포함해야 합니다.
암호: 대칭키 방식과 공개키 방식
토큰: 128000개
GPIO pin: 17, and the pin is 5mm wide
We use cookies: analytics=off by default.
"""

# No rule was made or changed for these. One that is takes its line to the lists above.
UNSEEN_SECRETS = r"""
401 Incorrect API key provided: «sk-proj-{w60}». You can find your API key in your account.
OpenAI(base_url=url, api_key='«up_{a29}»')
CEREBRAS_API_KEY=«csk-{a48}»
ENV HUGGING_FACE_HUB_TOKEN «hf_{a34}»
headers = {"X-Goog-Api-Key": "«AIza{w35}»"}
headers = {'X-Auth-Token': '«{h32}»'}
X-NCP-APIGW-API-KEY: «{a40}»
PRIVATE-TOKEN: «{a20}»
Proxy-Authorization: Basic «cHJveHk6czNjcmV0»
wss://stream.example.com/v1?access_token=«{a32}»&lang=ko
https://api.example.com/weather?q=Seoul&appid=«{h32}»
https://api.example.com/v2/news?apiKey=«{h32}»
My Mapbox token is «sk.eyJ{w50}.{w22}»
Paste this into the settings: «{h32}»
mailgun = Mailer("«key-{h32}»")
AWS_SESSION_TOKEN=«IQoJb3JpZ2luX2Vj{b200}==»
"SecretAccessKey": "«K{b39}»",
Endpoint=sb://acme.servicebus.windows.net/;SharedAccessKeyName=root;SharedAccessKey=«A{b42}=»
clickhouse://default:«Ch_2025x»@olap:9000/events
SMTP_PASS="«abcd efgh ijkl mnop»"
LDAP_BIND_PW=«Bind!2024»
[client]⏎user = report⏎password = «r3port-only»
$db_password = '«Qwe123!@#»';
String passwd = "«letmein»";
server.login("bot@example.com", "«Mail#4455»")
openssl pkcs12 -in a.p12 -passin pass:«p12secret»
echo 'deploy:«D3ploy!pw»' | chpasswd
kubectl create secret generic db --from-literal=password=«S3cr3t99»
{"action": "type", "selector": "#password", "text": "«Hunter#77»"}
{"new_password": "«correct horse battery staple»"}
Done! Your new password is **«Tg7#kLm2»**.
I tried «Falcon2019!» as the password and it did not work.
Your one-time passcode is «904417».
Contraseña: «Verano2025»
와이파이 비밀번호는 «cafe12345» 입니다
초기 비밀번호(«init1234!»)로 로그인하세요
비밀번호를 «newpass77»로 바꿔 주세요
PW : «Zx9!mnb2»
발급받은 인증키는 «{a48}» 입니다
Visa «4000 0566 5566 5556», 12/28
Please refund «2223003122003222».
{"pan": "«3566002020360505»"}
신용카드 «4242-4242-4242-4242» 분실 신고할게요
홍길동(«880230-1234568») 고객님
Taxpayer «536-90-4399» filed late.
"""

UNSEEN_ORDINARY = r"""
The secret: 10,000 steps a day.
Key: C# minor. Time signature: 6/8.
Authorization: Form 2848, line 3
The session token is invalid or expired.
Your password was reset on March 3rd.
Password strength: 4/5
Change password: Settings → Account → Security
A password like P@ssw0rd is easy to guess.
password = request.form["password"]
def login(username: str, password: str = None):
self.api_key = api_key
apiKey: process.env.API_KEY,
DB_PASSWORD=
token = tokenizer.convert_ids_to_tokens(ids)
"eos_token": "<|endoftext|>", "pad_token": "[PAD]"
Use a password manager such as 1Password or KeePass2.
The film Password (2019) grossed 1,200,000 dollars.
pass@1: 0.62, pass^4: 0.31
Mountain pass: Route66, elevation 2,100 m
sk-innovation-battery-division-2026-outlook
rk-suryavanshi-constituency-results
ASIAPACIFICHEADQUARTERS opened in 1998.
Invoice 5105105105105100 is overdue.
IMEI 356938035643809
2024-01-15 10:30:45.123456789
The patent is 10-2019-0123456.
비밀번호 찾기는 로그인 화면 하단에 있습니다.
비밀번호는 90일마다 변경해야 합니다.
API 키는 마이페이지에서 발급받을 수 있습니다.
운송장 번호 6079-1234-5678
"""
