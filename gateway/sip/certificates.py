"""TLS for SIP: our certificate for phones, and the authorities that we trust for a trunk."""

import datetime
import socket
import ssl
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.base.errors import StartError
from gateway.base.settings import SipSettings
from signaling.network import Network


def client_context(authorities: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise StartError(f"VOICE_SIP_TLS_CA: cannot read {authorities} as PEM: {error}.") from error


def server_context(settings: SipSettings, state_dir: Path) -> ssl.SSLContext | None:
    """Without the user's certificate, it makes a self-signed one once, which the phone is told to trust."""
    hosts = [address[0] for transport, address in settings.voice_sip_listen if transport == "tls"]
    if not hosts:
        return None
    cert, key = settings.voice_sip_tls_cert, settings.voice_sip_tls_key
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        if not cert:
            cert, key = state_dir / "sip-cert.pem", state_dir / "sip-key.pem"
            if not cert.exists():
                self_sign(cert, key, Network(hosts).media_addresses())
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise StartError(
            f"VOICE_SIP_TLS_CERT: cannot use {cert} and its key, as unlocked PEM: {error}."
        ) from error
    return context


def self_sign(cert_file: Path, key_file: Path, addresses: list[str]) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Orderwire")])
    host = socket.gethostname().encode("ascii", "ignore").decode()
    names = [x509.DNSName(host or "localhost"), *(x509.IPAddress(ip_address(each)) for each in addresses)]
    # Apple's devices accept no certificate that is valid for longer.
    lifetime = now - datetime.timedelta(days=1), now + datetime.timedelta(days=820)
    cert = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *lifetime)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_file.touch(mode=0o600)
    unlocked = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    key_file.write_bytes(unlocked)
    cert_file.write_bytes(cert.public_bytes(pem))
