import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

// The provider only writes files, and its version is one that the sandbox does not have.
const folder = new pulumi.Config().require("folder");
const provider = new k8s.Provider("files", { renderYamlToDirectory: folder, kubeconfig: "" }, { version: "4.99.0" });

// The host must pass on calls that are newer than itself.
const transform: pulumi.ResourceTransform = ({ props, opts }) => ({ props: { ...props, data: { language: "TypeScript" } }, opts });
pulumi.runtime.registerResourceTransform((args) => (args.name === "note" ? transform(args) : undefined));

new k8s.core.v1.ConfigMap("note", { metadata: { name: "second-note" } }, { provider });

export const title: string = process.title;
