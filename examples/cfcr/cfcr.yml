# A small CFCR deployment with the stock network: flanneld on every node.
name: shop
releases:
- {name: kubo, version: 0.44.0}
- {name: cfcr-etcd, version: latest}
- {name: docker, version: latest}
stemcells:
- {alias: default, os: ubuntu-xenial, version: latest}
instance_groups:
- name: addons
  lifecycle: errand
  instances: 1
  stemcell: default
  jobs:
  - name: apply-specs
    release: kubo
    properties:
      addons: [coredns]
- name: control
  instances: 3
  stemcell: default
  jobs:
  - {name: etcd, release: cfcr-etcd}
  - {name: flanneld, release: kubo}
  - name: kube-apiserver
    release: kubo
    properties:
      admin-password: ((admin-password))
      k8s-args:
        enable-admission-plugins: []
        service-cluster-ip-range: 10.100.200.0/24
  - {name: kube-controller-manager, release: kubo}
  - {name: kube-scheduler, release: kubo}
  - {name: kubernetes-roles, release: kubo}
- name: nodes
  instances: 3
  stemcell: default
  jobs:
  - {name: flanneld, release: kubo}
  - {name: docker, release: docker}
  - {name: kubelet, release: kubo}
  - {name: kube-proxy, release: kubo}
variables:
- {name: admin-password, type: password}
