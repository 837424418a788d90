ansible.yaml
all:
  vars: {ansible_user: nobody, port: 8080}
  hosts:
    head: {ansible_host: 10.0.0.1, role: head}
  children:
    compute:
      vars:
        ansible_user: ops
        cores: 16
        db_login: hunter2
      children:
        gpu:
          hosts:
            gpu[01:08:3]:2222:
              gpus: 4
              ansible_password: open sesame
          vars:
            cores: 40
            ansible_host: "{{ inventory_hostname }}-eth"
        blades:
          hosts:
            blade-[a:c]: {ansible_ssh_user: legacy, rack: a3}
            "[fd::5]:2200":
