// A throwaway certificate authority, with which the gateway ends TLS for a registry that needs a credential.
// Its key cannot leave this process, and only sandboxes are told to trust it.

import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";
import { bare } from "./hosts.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
// It starts a day early, for an engine whose clock is behind.
const VALIDITY = { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 800 * DAY_MS) };

const authority = webcrypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]).then(async (keys) => {
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...VALIDITY,
    name: `CN=Nightcrew gateway ${webcrypto.randomUUID()}`,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { keys, root };
});

export const certificate: Promise<string> = authority.then(({ root }) => root.toString("pem"));

async function issue(host: string): Promise<{ key: string; cert: string }> {
  const { keys, root } = await authority;
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const leaf = await x509.X509CertificateGenerator.create({
    ...VALIDITY,
    subject: "CN=Nightcrew gateway",
    issuer: root.subject,
    publicKey,
    signingKey: keys.privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: isIP(bare(host)) ? "ip" : "dns", value: bare(host) }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return {
    key: String(KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" })),
    cert: leaf.toString("pem"),
  };
}

const contexts = new Map<string, Promise<SecureContext>>();

export function contextFor(host: string): Promise<SecureContext> {
  const context = contexts.get(host) ?? issue(host).then(createSecureContext);
  contexts.set(host, context);
  return context;
}
