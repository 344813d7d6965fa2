"""Runs a command beside a throwaway single-node Kubernetes cluster, with KUBECONFIG, kubectl, helm and cluster DNS.

The cluster has no route out, pulls no image, and accepts NetworkPolicy objects without enforcing them.
"""

import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import configuration
import containment
from configuration import ADDRESS, API_SERVICE, NAME, PODS, SERVICES
from shell import eventually, run

CLIENT = "--kubeconfig kubeconfig"
ALONE = f"{CLIENT} --leader-elect=false --secure-port 0"
FOUNDATION = [
    "containerd --config containerd.toml",
    "etcd --data-dir /run/etcd",
    f"""kube-apiserver --advertise-address {ADDRESS} --service-cluster-ip-range {SERVICES}
        --etcd-servers http://127.0.0.1:2379 --authorization-mode RBAC
        --client-ca-file ca.crt --tls-cert-file node.crt --tls-private-key-file node.key
        --kubelet-certificate-authority ca.crt --kubelet-client-certificate admin.crt --kubelet-client-key admin.key
        --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc
        --service-account-key-file accounts.key --service-account-signing-key-file accounts.key""",
]
CONTROLLERS = [
    f"""kube-controller-manager {ALONE} --root-ca-file ca.crt --service-account-private-key-file accounts.key
        --flex-volume-plugin-dir /var/lib/volume-plugins""",
    f"kube-scheduler {ALONE}",
    f"kubelet {CLIENT} --config kubelet.json --node-ip {ADDRESS}",
    "coredns -conf Corefile",
]
PROXY = f"kube-proxy {CLIENT} --cluster-cidr {PODS} --conntrack-max-per-core 0 --oom-score-adj 0"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the prefix that holds Kubernetes, etcd and CoreDNS")
    parser.add_argument("--image", type=Path, action="append", default=[], help="an image archive to import")
    parser.add_argument("--state", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("command", nargs="+")
    given = parser.parse_args()
    return inside(given) if given.state else outside()


def outside():
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="ghostlab-node-") as state, containment.own_cgroups():
        # When the first process of its namespace ends, every process of the cluster does.
        again = [sys.executable, sys.argv[0], "--state", state, *sys.argv[1:]]
        return subprocess.call([*containment.UNSHARE, "catatonit", "--", *again])


def inside(given):
    state, logs = given.state, given.tools.resolve().with_name("logs")
    logs.mkdir(exist_ok=True)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["PATH"] = f"{given.tools.resolve()}/bin:{os.environ['PATH']}:/usr/sbin"
    os.environ.update(KUBECONFIG=str(state / "kubeconfig"), KUBECACHEDIR=str(state / "cache"))

    def start(*commands):
        for argv in map(shlex.split, commands):
            with (logs / f"{argv[0]}.log").open("w") as log:
                subprocess.Popen(
                    argv, cwd=state, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )

    containment.replace_mounts(state)
    make_network(state)
    configuration.write_all(state)
    print(f"Starting a cluster. Its logs are in {logs}", flush=True)
    start(*FOUNDATION)
    for image in (state / "pause.tar", *given.image):
        eventually("ctr --namespace k8s.io images import", image)
    eventually("kubectl get --raw /readyz")
    start(*CONTROLLERS)
    eventually("kubectl wait --for condition=Ready", f"node/{NAME}")
    start(PROXY)
    run("kubectl create --filename", state / "storage.json")
    eventually("kubectl get nodes --output jsonpath={..taints}", accept=lambda taints: not taints)
    eventually("kubectl get serviceaccount default")
    eventually("iptables-save --table nat", accept=lambda rules: API_SERVICE in rules)
    return subprocess.call(given.command)


def make_network(state):
    run("hostname", NAME)
    # A bridge would otherwise take the address of one of its ports, and change it as pods come and go.
    for command in (
        "link add cni0 address 02:67:6c:00:00:01 type bridge",
        f"address add {ADDRESS}/24 dev cni0",
        "link set cni0 up",
        "link set lo up",
        f"route add {SERVICES} dev cni0",
    ):
        run(f"ip {command}")
    for setting in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", setting).write_text("1")
    containment.cover(state, "/etc/resolv.conf", f"nameserver {ADDRESS}\nsearch svc.cluster.local\noptions ndots:5\n")


sys.exit(main())
