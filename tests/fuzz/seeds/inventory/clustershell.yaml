clustershell.yaml
roles:
  compute: 'cn[01-04],@gpu'
  gpu:
    - gpu1
    - gpu2
  old: '@compute&@racks:010'
  empty:
  all: '@compute'
racks:
  010: cn[01-02] head
  no: cn[03-04],gpu[1-2]
  old: cn04
