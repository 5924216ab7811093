# SPDX-License-Identifier: GPL-2.0-only
# DRBD 9. a and b are the nodes' host names.
resource r0 {
  device minor 0;
  disk /dev/vg0/r0;
  meta-disk internal;
  net { transport rdma; }
  on a { node-id 0; address 192.0.2.1:7789; }
  on b { node-id 1; address 192.0.2.2:7789; }
  connection-mesh { hosts a b; }
}
