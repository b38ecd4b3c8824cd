# What the drivers would have made, had they run, and a node of Karpenter's, whose class the test makes.
apiVersion: v1
kind: PersistentVolume
metadata: {name: scratch, annotations: {pv.kubernetes.io/provisioned-by: ebs.csi.aws.com}}
spec: {persistentVolumeReclaimPolicy: Delete, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0}
spec: {volumeName: scratch, resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: precious, annotations: {pv.kubernetes.io/provisioned-by: ebs.csi.aws.com}}
spec: {persistentVolumeReclaimPolicy: Retain, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-2}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: precious}
spec: {volumeName: precious, resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: files, annotations: {pv.kubernetes.io/provisioned-by: efs.csi.aws.com}}
spec: {persistentVolumeReclaimPolicy: Delete, csi: {driver: efs.csi.aws.com, volumeHandle: fs-1}, capacity: {storage: 1Gi}, accessModes: [ReadWriteMany]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: files}
spec: {volumeName: files, resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteMany]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: theirs}
spec: {limits: {cpu: 0}, template: {spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: theirs}}}}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: theirs-1}
spec:
  requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]
  taints: [{key: theirs, effect: NoSchedule}]
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: theirs}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: auto-1}
spec: {requirements: [], nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}}
---
# Its host is in no zone of the instance, and it is another controller's.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: foreign, annotations: {external-dns.kubernetes.io/target: 192.0.2.1}}
spec: {rules: [{host: www.notexample.com}]}
