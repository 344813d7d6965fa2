"""The files that the node's programs read. JSON is YAML too."""

import json
import tarfile

from images import write_image
from shell import run

ADDRESS, PODS, SERVICES, API_SERVICE = "10.244.0.1", "10.244.0.0/24", "10.96.0.0/16", "10.96.0.1"
NAME = "ghostlab-node"
PAUSE_IMAGE = "localhost/pause:test"
VOLUMES = 16


def write_all(state):
    _write_certificates(state)
    (state / "cni").mkdir()
    documents = {
        "kubeconfig": _kubeconfig(state),
        "kubelet.json": _kubelet(state),
        "storage.json": {"apiVersion": "v1", "kind": "List", "items": list(_storage(state))},
        "cni/pods.conflist": {"cniVersion": "1.0.0", "name": "pods", "plugins": [_bridge()]},
    }
    for name, document in documents.items():
        (state / name).write_text(json.dumps(document))
    (state / "containerd.toml").write_text(_containerd(state))
    (state / "Corefile").write_text(
        f".:53 {{\nbind {ADDRESS}\nkubernetes cluster.local {{\nkubeconfig kubeconfig node\n}}\n}}"
    )
    with tarfile.open(state / "pause-layer.tar", "w") as layer:
        layer.add("/usr/bin/catatonit", "pause")
    write_image(state / "pause-layer.tar", PAUSE_IMAGE, state / "pause.tar", Entrypoint=["/pause", "-P"], User="65535")


def _write_certificates(state):
    def certificate(name, subject, *options):
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -noenc -days 2"
        run(request, "-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt", *options, cwd=state)

    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    names = f"subjectAltName=IP:{ADDRESS},IP:{API_SERVICE},DNS:kubernetes.default.svc"
    certificate("ca", "/CN=ghostlab-test", "-addext", "keyUsage=keyCertSign")
    certificate("admin", "/O=system:masters/CN=admin", *signed)
    certificate("node", f"/CN={NAME}", *signed, "-addext", names)
    run("openssl ecparam -genkey -noout -name prime256v1 -out accounts.key", cwd=state)


def _kubeconfig(state):
    cluster = {"server": f"https://{ADDRESS}:6443", "certificate-authority": f"{state}/ca.crt"}
    user = {"client-certificate": f"{state}/admin.crt", "client-key": f"{state}/admin.key"}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "node",
        "contexts": [{"name": "node", "context": {"cluster": "node", "user": "admin"}}],
        "clusters": [{"name": "node", "cluster": cluster}],
        "users": [{"name": "admin", "user": user}],
    }


def _kubelet(state):
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{state}/ca.crt"}},
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "evictionHard": {"memory.available": "100Mi"},
        "failCgroupV1": False,
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,  # An image that is collected cannot be pulled again.
        "oomScoreAdj": 0,
        "podPidsLimit": 1024,
        "protectKernelDefaults": True,
        "resolvConf": "",
        "tlsCertFile": f"{state}/node.crt",
        "tlsPrivateKeyFile": f"{state}/node.key",
        "volumePluginDir": "/var/lib/volume-plugins",
    }


def _containerd(state):
    return f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

        [plugins."io.containerd.grpc.v1.cri"]
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{state}/cni" }}
        disable_apparmor = true
        restrict_oom_score_adj = true
        sandbox_image = "{PAUSE_IMAGE}"
    """


def _bridge():
    addresses = {"type": "host-local", "subnet": PODS, "gateway": ADDRESS}
    return {"type": "bridge", "bridge": "cni0", "hairpinMode": True, "isDefaultGateway": True, "ipam": addresses}


def _storage(state):
    """Nothing provisions volumes, so the default class has a fixed number, each good for one claim."""
    yield {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "folders", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    any_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    for number in range(VOLUMES):
        (folder := state / f"volumes/{number}").mkdir(parents=True)
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Ti"},
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
            "storageClassName": "folders",
        }
        yield {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"folder-{number}"}, "spec": spec}
