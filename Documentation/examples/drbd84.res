# SPDX-License-Identifier: GPL-2.0-only
# The kernel's own DRBD 8.4. a and b are the nodes' host names.
resource r0 {
  device minor 0;
  disk /dev/vg0/r0;
  meta-disk internal;
  on a { address sdp 192.0.2.1:7789; }
  on b { address sdp 192.0.2.2:7789; }
}
