// The program of examples/https-app, in TypeScript. A stack can move from either to the other.
import * as ekskit from "@ekskit/pulumi";
import * as pulumi from "@pulumi/pulumi";
import { newWorkload } from "./workload";

const config = new pulumi.Config();
const domain = config.require("domain");

const network = new ekskit.Network("web", { zones: config.requireObject<string[]>("zones") });
const cluster = new ekskit.EksCluster("web", {
    network,
    version: "1.35",
    admins: config.requireObject<string[]>("admins"),
    disposable: config.getBoolean("disposable"),
    podIdentityAgent: {},
});
const controller = new ekskit.AlbController("alb", { cluster });
const dns = new ekskit.ExternalDns("dns", { cluster, zones: [{ name: domain }] });

const service = newWorkload({ dependsOn: new ekskit.OnCluster("web", { after: [cluster] }) });
const app = new ekskit.HttpsIngress("app", {
    controller,
    dns,
    scheme: ekskit.Scheme.Public,
    host: `app.${domain}`,
    service: { resource: service },
});

export const url = app.url;
