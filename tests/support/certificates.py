"""Certificates for servers on loopback, sound and faulty."""

import subprocess

SIGNED = {
    "signed": ("IP:127.0.0.1", 9),
    "signed-for-another": ("DNS:other.example", 9),
    "expired": ("IP:127.0.0.1", 0),
}
SELF_SIGNED = {
    "issuer": "/CN=issuer",
    "own": "/CN=camera",
    "named-by-address": "/CN=192.0.2.64",
    "nameless": "/O=x",
}


def write_certificates(program, folder):
    """NAME.pem and NAME.key for each."""

    def openssl(words):
        subprocess.run([program, *words.split()], cwd=folder, check=True, capture_output=True)

    issuer = "-CA issuer.pem -CAkey issuer.key"
    new_key = "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for name, subject in SELF_SIGNED.items():
        openssl(f"{new_key} -x509 -subj {subject} -keyout {name}.key -out {name}.pem")
    for name, (host, days) in SIGNED.items():
        (folder / "names").write_text(f"subjectAltName={host}")
        openssl(f"{new_key} -subj /CN=x -keyout {name}.key -out request")
        openssl(f"x509 -req -in request {issuer} -days {days} -extfile names -out {name}.pem")
    openssl("req -newkey rsa:1024 -nodes -x509 -subj /CN=old -keyout old.key -out old.pem")
    return folder
