# All that AGENT_SANDBOX=kubernetes needs in a namespace. docs/kubernetes.md has the steps.
#   kubectl apply -n <namespace> -f templates/kubernetes.yaml

# Whoever can create pods can read their namespace's secrets, so give the kit a namespace of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightcrew
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  # kubectl opens an exec as a WebSocket, which is a get, or else as SPDY, which is a create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To see that none allows a sandbox anything. The kit cannot change them.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
# For a launcher that runs unattended. Sandboxes do not run as this account, and get no token of any.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightcrew
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightcrew
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightcrew
# Add your own users or groups here.
subjects:
  - kind: ServiceAccount
    name: nightcrew
---
# A sandbox needs no traffic at all: the gateway rides the exec stream.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nightcrew-sandboxes
spec:
  podSelector:
    matchLabels:
      nightcrew/role: sandbox
  policyTypes: [Ingress, Egress]
---
# A probe pod accepts a connection and closes it. Anything may connect, so that only the policy above can be what stops
# a sandbox.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nightcrew-probes
spec:
  podSelector:
    matchLabels:
      nightcrew/role: probe
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 7447
  egress:
    - to:
        - podSelector:
            matchLabels:
              nightcrew/role: probe
      ports:
        - port: 7447
